# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Fetches kernels, builds the project for them and runs it in QEMU guests."""
