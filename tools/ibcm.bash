# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
#
# Bash completion for ibcm(8).

_ibcm() {
	local word command action choices
	local common="dev peer service port pid owner qpn since"

	for word in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
		case $word in
		add | del | flush | load | show)
			[[ $command != policy ]] || action=${action:-$word}
			;;&
		show | listeners | stats | monitor | why | ping | policy | probe | kill | \
			check | history | capture | metrics | reload)
			command=${command:-$word}
			;;
		esac
	done

	case $3 in
	dev) choices=$(command ls /sys/class/infiniband 2>/dev/null) ;;
	-w | --write) compopt -o default ;;
	cause)
		[[ $command != history ]] ||
			choices="disconnected destroyed rejected peer_forgot peer_gone
				peer_silent killed displaced"
		;;
	state)
		choices="established timewait closing req_sent req_rcvd rep_sent
			rep_rcvd dreq_sent dreq_rcvd sidr_req_sent sidr_req_rcvd
			mra_req_sent mra_req_rcvd mra_rep_sent mra_rep_rcvd lap_idle
			lap_sent lap_rcvd mra_lap_sent mra_lap_rcvd held req_queued
			sidr_req_queued cut cut_dreq_sent cut_timewait"
		;;
	*-timeout | keepalive | dead-after | rnr-timer | priority) ;;
	peer | service | port | pid | owner | qpn | since) ;;
	-[ciW] | --count | --interval | --pkey | --lid) ;;
	*)
		case $command$action in
		policy) choices="show add del flush load" ;;
		policyadd)
			choices="priority dev peer service deny allow connect-timeout
				disconnect-timeout keepalive dead-after rnr-timer ack-timeout"
			;;
		policyload)
			choices="--check --first"
			[[ $2 == -* ]] || { compopt -o default; choices=; }
			;;
		policy*) ;;
		show | probe | kill) choices="$common state" ;;
		monitor) choices="dev state peer service port qpn" ;;
		listeners) choices="dev service port pid owner" ;;
		stats) choices="dev" ;;
		why | history) choices="$common cause" ;;
		capture) choices="dev peer service port --write --count" ;;
		metrics) choices="dev --write" ;;
		reload) choices="--dry-run --force" ;;
		check) choices="dev --timeout --pkey --lid" ;;
		ping) choices="dev --count --interval --timeout --pkey --lid" ;;
		*)
			choices="show listeners stats monitor why ping policy probe kill check
				history capture metrics reload"
			;;
		esac
		[[ $2 != -* ]] || choices+=" --json --pretty --details --help --version"
		;;
	esac

	# Not compgen -W, which would expand a device's name as shell code.
	COMPREPLY=()
	while read -r word; do
		[[ -z $word || $word != "$2"* ]] || COMPREPLY+=("$(printf %q "$word")")
	done <<<"${choices//[[:space:]]/$'\n'}"
}

complete -F _ibcm ibcm
