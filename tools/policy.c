// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* ibcm policy. */
#include <errno.h>
#include <unistd.h>

#include "rule.h"

#define BYTE_ORDER_MARK	"\xef\xbb\xbf"
#define BLANKS		" \t"
/* More than any rule has, so that a longer line fails on a word that it repeats */
#define MAX_WORDS	32

struct file_rule {
	struct rule rule;
	size_t line;
};

struct file {
	struct file_rule rules[IB_CM_MAX_RULES];
	size_t count;
	size_t line;
};

static const char *change_error(int error)
{
	switch (error) {
	case EPERM:
		return "changing the rules needs CAP_NET_ADMIN";
	case EEXIST:
		return "a rule has that number already";
	case ENOENT:
		return "there is no rule with that number";
	case ENOSPC:
		return cell("there can be at most %d rules", IB_CM_MAX_RULES);
	case EOVERFLOW:
		return "no number is left after the last rule's; give one with \"priority\"";
	case EINPROGRESS:
		return "the rules have changed, but there was no memory to tell every connection";
	default:
		return cell("cannot change the rules: %s", strerror(error));
	}
}

static enum status change(struct nlmsghdr *request)
{
	int error = netlink_do(request);

	if (error)
		errx(STATUS_FAILED, "%s", change_error(error));
	return STATUS_OK;
}

static void tell_roundings(const struct rule *rule, const char *where)
{
	for (size_t i = 0; i < TIME_SETTINGS; i++)
		if (rule->typed[i] && was_rounded(&settings[i], rule->typed[i], rule->values[i]))
			warnx("%s%s %s is rounded to %s", where, settings[i].name, rule->typed[i],
			      setting_text(&settings[i], rule->values[i]));
}

static enum status add(char **words)
{
	struct nlmsghdr *request;
	struct rule rule;
	const char *error = rule_parse(&rule, words);

	if (error)
		errx(STATUS_USAGE, "%s", error);
	request = netlink_request(IB_CM_NL_ADD_RULE, RULE_SIZE);
	rule_put(request, &rule);
	change(request);
	tell_roundings(&rule, "");
	if (*rule.device)
		warn_of_missing_device(rule.device);
	return STATUS_OK;
}

static enum status delete_rule(char **words)
{
	struct nlmsghdr *request;
	uint32_t number;
	const char *error = *words ? rule_parse_number(*words, &number) :
				     "policy del needs a rule's number, from ibcm policy show";

	if (error)
		errx(STATUS_USAGE, "%s", error);
	request = netlink_request(IB_CM_NL_DEL_RULE, RULE_SIZE);
	mnl_attr_put_u32(request, IB_CM_NLA_RULE_NUMBER, number);
	return change(request);
}

static enum status flush(char **words)
{
	return change(netlink_request(IB_CM_NL_SET_RULES, 0));
}

static enum status show_rules(char **words)
{
	netlink_dump(IB_CM_NL_GET_RULES, rule_print, NULL);
	if (options.json)
		json_list_end();
	return STATUS_OK;
}

/* These three return what is wrong, or NULL. */
static const char *read_line(struct file *file, char *line, size_t length)
{
	uint32_t last = file->count ? file->rules[file->count - 1].rule.number : 0;
	char *words[MAX_WORDS + 1] = {};
	const char *error;
	struct rule rule;

	if (strlen(line) != length)
		return "it has a zero byte; save the file as UTF-8, not UTF-16";
	if (!strncmp(line, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)))
		line += strlen(BYTE_ORDER_MARK);
	length = strcspn(line, "\r\n");
	if (line[length + strspn(line + length, "\r\n")])
		return "its lines end in CR alone; save the file with LF or CRLF";
	line[strcspn(line, "#\r\n")] = '\0';
	for (size_t i = 0; i < MAX_WORDS; i++)
		words[i] = strtok(i ? NULL : line, BLANKS);
	if (!*words)
		return NULL;

	error = file->count == IB_CM_MAX_RULES ? change_error(ENOSPC) : rule_parse(&rule, words);
	if (error)
		return error;
	rule.number = rule.number ?: (last / IB_CM_RULE_STEP + 1) * IB_CM_RULE_STEP;
	if (rule.number > IB_CM_MAX_RULE_NUMBER)
		return change_error(EOVERFLOW);
	tell_roundings(&rule, cell("line %zu: ", file->line));
	file->rules[file->count++] = (struct file_rule){ rule, file->line };
	return NULL;
}

static int by_number(const void *left, const void *right)
{
	const struct file_rule *a = left, *b = right;

	return a->rule.number != b->rule.number ? (int)(a->rule.number - b->rule.number) :
						  (a->line > b->line) - (a->line < b->line);
}

static const char *sort_rules(struct file *file)
{
	struct file_rule *rules = file->rules;

	qsort(rules, file->count, sizeof(*rules), by_number);
	for (size_t i = 1; i < file->count; i++) {
		if (rules[i].rule.number == rules[i - 1].rule.number) {
			file->line = rules[i].line;
			return cell("line %zu has the number %u too", rules[i - 1].line,
				    rules[i].rule.number);
		}
	}
	return NULL;
}

static const char *read_file(struct file *file, const char *path)
{
	FILE *stream = strcmp(path, "-") ? fopen(path, "r") : stdin;
	const char *error = NULL;
	char *line = NULL;
	size_t size = 0;
	ssize_t length;

	while (stream && !error && (length = getline(&line, &size, stream)) >= 0) {
		file->line++;
		error = read_line(file, line, length);
	}
	if (!stream || !(error || feof(stream)))
		return cell("%s: %s", escaped(path), strerror(errno));
	free(line);
	error = error ?: sort_rules(file);
	return error ? cell("%s, line %zu: %s", escaped(path), file->line, error) : NULL;
}

/* What is wrong with the file that modprobe would load, or NULL */
const char *policy_file_error(void)
{
	struct file *file = need(calloc(1, sizeof(*file)));
	const char *error = access(POLICY_FILE, F_OK) ? NULL : read_file(file, POLICY_FILE);

	free(file);
	return error;
}

static int send_load(struct nlmsghdr *request)
{
	if (options.first)
		mnl_attr_put(request, IB_CM_NLA_FIRST, 0, "");
	return netlink_do(request);
}

static enum status load(char **words)
{
	static struct file file;
	const char *error = read_file(&file, *words ?: POLICY_FILE);
	struct nlmsghdr *request;
	int refusal = 0;

	if (!error && !options.check) {
		request = netlink_request(IB_CM_NL_SET_RULES, file.count * RULE_SIZE);
		for (size_t i = 0; i < file.count; i++)
			rule_put(request, &file.rules[i].rule);
		refusal = send_load(request);
		error = refusal && refusal != EEXIST ? change_error(refusal) : NULL;
	}
	if (!error)
		return STATUS_OK;

	warnx("%s", error);
	/* When modprobe runs this, nobody may be watching. */
	if (!options.check && refusal != EINPROGRESS) {
		request = netlink_request(IB_CM_NL_SET_POLICY_ERROR,
					  IB_CM_MAX_POLICY_ERROR + 1 + MNL_ATTR_HDRLEN);
		mnl_attr_put_strz(request, IB_CM_NLA_POLICY_ERROR,
				  cell("%.*s", IB_CM_MAX_POLICY_ERROR, error));
		send_load(request);
	}
	return STATUS_FAILED;
}

enum status run_policy(void)
{
	static const struct {
		const char *name;
		enum status (*run)(char **words);
		size_t most_words;
	} actions[] = {
		{ "show", show_rules, 0 }, { "add", add, SIZE_MAX }, { "delete", delete_rule, 1 },
		{ "flush", flush, 0 }, { "load", load, 1 }, { "list", show_rules, 0 },
	};
	char **words = options.words;
	const char *word = *words ? *words++ : "show";
	size_t count = 0;

	while (words[count])
		count++;
	for (size_t i = 0; *word && i < COUNT(actions); i++) {
		if (strncasecmp(word, actions[i].name, strlen(word)))
			continue;
		if (count > actions[i].most_words)
			errx(STATUS_USAGE, "policy %s does not take \"%s\"", actions[i].name,
			     escaped(words[actions[i].most_words]));
		if ((options.check || options.first) && actions[i].run != load)
			errx(STATUS_USAGE, "--check and --first are for policy load");
		return actions[i].run(words);
	}
	errx(STATUS_USAGE, "policy takes show, add, del, flush or load, not \"%s\"", escaped(word));
}
