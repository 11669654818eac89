/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What base/state.c and <rdma/ib_cm.h> need of the kernel. */
#include <assert.h>
#include <endian.h>
#include <errno.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

typedef uint8_t u8;
typedef uint16_t u16, __be16;
typedef uint32_t u32, __be32;
typedef uint64_t u64, __be64;

#define U32_MAX			UINT32_MAX
#define U64_MAX			UINT64_MAX
#define BIT(bit)		(1U << (bit))
#define ARRAY_SIZE(array)	(sizeof(array) / sizeof(*(array)))
#define BUILD_BUG_ON_ZERO(e)	0
#define WRITE_ONCE(to, value)	((to) = (value))
#define min_t(type, a, b)	((type)(a) < (type)(b) ? (type)(a) : (type)(b))
#define sizeof_field(type, field) sizeof(((type *)0)->field)
#define be16_to_cpu		be16toh
#define be32_to_cpu		be32toh
#define cpu_to_be16		htobe16
#define cpu_to_be32		htobe32

static inline u64 get_unaligned_be64(const void *from)
{
	u64 value;

	memcpy(&value, from, sizeof(value));
	return be64toh(value);
}

static inline void put_unaligned_be64(u64 value, void *to)
{
	value = htobe64(value);
	memcpy(to, &value, sizeof(value));
}

enum { IB_MGMT_BASE_VERSION = 1, IB_MGMT_METHOD_SEND = 3, IB_MGMT_CLASS_CM = 7 };
enum ib_event_type { IB_EVENT_UNUSED };
enum ib_qp_type { IB_QPT_UNUSED };
enum ib_wc_status { IB_WC_UNUSED };

struct ib_qp_attr;

struct rdma_ucm_ece {
	u32 unused;
};

struct ib_mad {
	struct {
		u8 base_version, mgmt_class, class_version, method;
		__be16 attr_id;
	} mad_hdr;
	u8 data[232];
};
