// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* What must hold for the table as a whole. */
#include "../fake_clock.h"

SUITE(state, with_defaults);

#define INPUT_NAME(name) #name,
static const char * const input_names[] = { CM_INPUTS(INPUT_NAME) };

#define for_each_pair(state, input)					\
	for (input = 0; input < CM_INPUT_COUNT; input++)		\
		for (state = CM_IDLE; state < CM_STATE_COUNT; state++)

#define HOLDS(test, fact, state, input)					\
	KUNIT_EXPECT_TRUE_MSG(test, fact, "%s in %s", input_names[input], \
			      cm_state_names[state])

static bool is_call(int input)
{
	return str_has_prefix(input_names[input], "CALL_");
}

static bool is_message(int input)
{
	return str_has_prefix(input_names[input], "GOT_");
}

TEST(every_pair_has_an_outcome)
{
	int state, input;

	for_each_pair(state, input) {
		const struct cm_rule *rule = cm_decide(state, input);
		bool acts = rule->to || rule->send || rule->flags & (CM_WAIT_LONGER | CM_NOTE);

		HOLDS(test, acts == !(rule->flags & CM_REFUSE), state, input);
		if (acts)
			continue;
		HOLDS(test, !!rule->error == is_call(input), state, input);
		HOLDS(test, !!rule->reason == is_message(input), state, input);
	}
}

/* cm_step() relies on these. */
TEST(rules_ask_only_what_their_input_can_give)
{
	int state, input;

	for_each_pair(state, input) {
		u16 flags = cm_decide(state, input)->flags;

		if (flags & CM_MUST_SEND)
			HOLDS(test, is_call(input) && !(flags & CM_REPORT), state, input);
		if (flags & (CM_DUPLICATE | CM_WAIT_LONGER))
			HOLDS(test, is_message(input), state, input);
		if (flags & CM_PREBUILT)
			HOLDS(test, cm_state_in(state, CM_QUEUED), state, input);
	}
}

TEST(a_state_resends_what_was_sent_on_entering_it)
{
	int state, input;

	for_each_pair(state, input) {
		const struct cm_rule *rule = cm_decide(state, input);
		enum cm_msg_type resends = cm_state_resends(rule->to);

		if (resends && resends != cm_state_resends(state))
			HOLDS(test, rule->send == resends, state, input);
		HOLDS(test, cm_state_in(state, CM_RESENDING) == !!cm_state_resends(state),
		      state, input);
		if (input == CM_RESEND || input == CM_COPY_EARLY)
			HOLDS(test, rule->send == cm_state_resends(state), state, input);
		if (input == CM_GIVE_UP && cm_state_resends(state))
			HOLDS(test, rule->to && !resends, state, input);
	}
}

TEST(destroy_is_final)
{
	int state, input;

	for_each_pair(state, input) {
		const struct cm_rule *rule = cm_decide(state, input);
		bool ownerless = cm_state_in(state, CM_OWNERLESS);

		if (ownerless || input == CM_CALL_DESTROY) {
			HOLDS(test, !(rule->flags & CM_REPORT), state, input);
			HOLDS(test, cm_state_in(rule->to ?: state, CM_OWNERLESS), state, input);
		}
	}
}

TEST(every_state_can_be_reached)
{
	u32 reached = CM_IN(IDLE), before;
	int state, input;

	do {
		before = reached;
		for_each_pair(state, input)
			if (cm_state_in(state, reached))
				reached |= BIT(cm_decide(state, input)->to);
	} while (reached != before);
	expect_eq(reached, GENMASK(CM_STATE_COUNT - 1, 0));
}
