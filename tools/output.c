// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Prints rows, as JSON or as a table. */
#include <time.h>

#include <libsmartcols/libsmartcols.h>

#include "ibcm.h"

/* A long table is printed in blocks, so that it starts at once and takes no memory. */
#define BLOCK_ROWS	1024

static bool list_begun;

const char *port_cell(json_object *row)
{
	if (!field(row, "port"))
		return text_of(row, "device");
	return cell("%s/%s", text_of(row, "device"), text_of(row, "port"));
}

const char *peer_cell(json_object *row)
{
	if (field(row, "peer") || !field(row, "peer_lid"))
		return text_of(row, "peer");
	return cell("LID %s", text_of(row, "peer_lid"));
}

const char *owner_cell(json_object *row)
{
	const char *module = text_of(row, "kernel_user") ?: text_of(row, "module");

	if (field(row, "pid"))
		return cell("%s(%s)", text_of(row, "process") ?: "", text_of(row, "pid"));
	if (field(row, "process"))
		return text_of(row, "process");
	return module ? cell("[%s]", module) : NULL;
}

const char *duration_text(uint64_t seconds)
{
	unsigned int minutes = seconds / 60, hours = minutes / 60;

	if (hours >= 24)
		return cell("%ud%02uh", hours / 24, hours % 24);
	if (hours)
		return cell("%uh%02um", hours, minutes % 60);
	return minutes ? cell("%um%02ds", minutes, (int)(seconds % 60)) : cell("%ds", (int)seconds);
}

/* With three digits, below a minute */
const char *short_time_text(uint64_t us)
{
	if (us >= 59950000)
		return duration_text((us + 50000) / 1000000);
	if (us >= 999500)
		return cell("%.3gs", us / 1e6);
	return cell("%.3gms", us / 1e3);
}

const char *age_cell(json_object *row)
{
	return duration_text(number_of(row, "age"));
}

/* A row's settings, with @equals after each name and @between between them */
const char *settings_text(json_object *row, char equals, char between)
{
	char text[TIME_SETTINGS * 64] = "", *end = text;

	for (const struct setting *setting = settings; setting < settings + TIME_SETTINGS;
	     setting++)
		if (field(row, setting->field))
			end += sprintf(end, "%c%s%c%s", between, setting->name, equals,
				       setting_text(setting, number_of(row, setting->field)));
	return *text ? cell("%s", text + 1) : NULL;
}

/* The row's time in the local zone, as strftime() would @format it */
const char *time_cell(json_object *row, const char *format)
{
	time_t seconds = time_of(row).tv_sec;
	char text[32];

	strftime(text, sizeof(text), format, localtime(&seconds));
	return cell("%s", text);
}

static const char *json_text(json_object *row)
{
	int flags = options.pretty ? JSON_C_TO_STRING_PRETTY | JSON_C_TO_STRING_SPACED : 0;

	return json_object_to_json_string_ext(row, flags | JSON_C_TO_STRING_NOSLASHESCAPE);
}

void json_line(json_object *row)
{
	puts(json_text(row));
}

/* A list is printed as it grows, so that a long one takes no memory. */
void json_list_add(json_object *row)
{
	printf("%s\n%s", list_begun ? "," : "[", json_text(row));
	list_begun = true;
}

void json_list_end(void)
{
	puts(list_begun ? "\n]" : "[]");
}

static bool is_shown(const struct column *column)
{
	return options.details || !column->detail;
}

static void table_begin(struct table *table)
{
	table->text = need(scols_new_table());
	/* Nothing is cut to fit a terminal, and set_text() has escaped it all. */
	scols_table_set_termforce(table->text, SCOLS_TERMFORCE_NEVER);
	scols_table_enable_noencoding(table->text, true);
	scols_table_set_column_separator(table->text, "  ");
	for (size_t i = 0; i < table->column_count; i++)
		if (is_shown(&table->columns[i]))
			need(scols_table_new_column(table->text, table->columns[i].title,
						    strlen(table->columns[i].title), 0));
}

/* Also keeps the column from being narrower in a later block. */
static void set_cell(struct table *table, struct libscols_line *line, size_t index,
		     const char *text)
{
	struct libscols_column *column = scols_table_get_column(table->text, index);

	if (scols_line_set_data(line, index, text))
		need(NULL);
	if (strlen(text) > scols_column_get_whint(column))
		scols_column_set_whint(column, strlen(text));
}

static void print_block(struct table *table)
{
	if (scols_print_table(table->text))
		errx(STATUS_FAILED, "cannot print the table");
	scols_table_remove_lines(table->text);
	scols_table_enable_noheadings(table->text, true);
}

void table_add(struct table *table, json_object *row)
{
	struct libscols_line *line;
	size_t shown = 0;

	if (options.json) {
		json_list_add(row);
		return;
	}
	if (!table->text)
		table_begin(table);
	if (scols_table_get_nlines(table->text) == BLOCK_ROWS)
		print_block(table);
	line = need(scols_table_new_line(table->text, NULL));
	for (size_t i = 0; i < table->column_count; i++) {
		const struct column *column = &table->columns[i];
		const char *text;

		if (!is_shown(column))
			continue;
		text = column->format ? column->format(row) : text_of(row, column->field);
		set_cell(table, line, shown++, text ?: "-");
	}
}

/* A table with no rows prints nothing. */
void table_print(struct table *table)
{
	if (options.json)
		json_list_end();
	else if (table->text)
		print_block(table);
	scols_unref_table(table->text);
	table->text = NULL;
}
