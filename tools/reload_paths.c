// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Reads the kernel's own file systems. */
#include "reload.h"

/* @pattern may have {a,b}. */
struct paths find_paths(const char *pattern)
{
	struct paths paths = {};

	if (glob(pattern, GLOB_BRACE, NULL, &paths.found) == GLOB_NOSPACE)
		need(NULL);
	return paths;
}

const char *next_path(struct paths *paths)
{
	if (paths->next < paths->found.gl_pathc)
		return paths->found.gl_pathv[paths->next++];
	globfree(&paths->found);
	return NULL;
}

/* As a cell */
const char *folder_of(const char *path)
{
	return cell("%.*s", (int)(strrchr(path, '/') - path), path);
}

/* A file's text less its last newline, for the caller to free; NULL if it cannot be read */
char *whole_text(const char *path)
{
	FILE *file = fopen(path, "re");
	char *text = NULL;
	size_t size = 0;
	ssize_t length;

	if (!file)
		return NULL;
	length = getdelim(&text, &size, '\0', file);
	fclose(file);
	if (length <= 0) {
		free(text);
		return NULL;
	}
	if (text[length - 1] == '\n')
		text[length - 1] = '\0';
	return text;
}
