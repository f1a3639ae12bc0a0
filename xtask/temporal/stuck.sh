#!/bin/sh
echo "$AIOS_STEP $AIOS_ATTEMPT $AIOS_IDEMPOTENCY_KEY" >>"$SHARED/trace"
[ "$AIOS_STEP" = 2 ] && [ ! -e "$SHARED/stuck" ] || exit 0
sleep 600 &
echo "$! $PPID" >"$SHARED/stuck"
wait
