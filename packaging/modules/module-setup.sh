#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# A module of dracut, which sets these variables.
# shellcheck disable=SC2154

installkernel() {
	/usr/libexec/ib-cm/fallback copy "$kernel" "$initdir"
}
