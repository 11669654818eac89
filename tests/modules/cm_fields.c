// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Decodes messages with cm_msgs.h. Write a MAD in hex to the parameter
 * "message"; reading it then gives "<message> <field> <value in hex>" lines.
 */
#include <linux/module.h>

#include "../../cm_msgs.h"

#define CM_MSG_ANY CM_MSG_TYPES
#define ROW(message, field, byte, bit, width) \
	{ CM_MSG_##message, CM_FIELD_##message##_##field, #message " " #field },

static const struct row {
	enum cm_msg_type type;
	enum cm_field field;
	const char *name;
} rows[] = { CM_FIELDS(ROW) };

static struct ib_mad message;

static int set_message(const char *hex, const struct kernel_param *param)
{
	return hex2bin((u8 *)&message, hex, sizeof(message));
}

static int get_fields(char *text, const struct kernel_param *param)
{
	const struct row *row;
	int length = 0;

	for (row = rows; row < rows + ARRAY_SIZE(rows); row++) {
		unsigned int width = CM_FIELD_WIDTH(row->field);
		char value[2 * CM_BODY_SIZE + 1] = "";

		if (row->type != cm_msg_type(&message))
			continue;
		if (width <= 64)
			sprintf(value, "%llx", cm_field_get(row->field, &message));
		else
			bin2hex(value, cm_field_bytes(row->field, &message), width / 8);
		length += sysfs_emit_at(text, length, "%s %s\n", row->name, value);
	}
	return length;
}

module_param_call(message, set_message, get_fields, NULL, 0600);

MODULE_DESCRIPTION("Decodes InfiniBand CM messages for the tests");
MODULE_LICENSE("Dual BSD/GPL");
