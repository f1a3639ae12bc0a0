# Notes that the step began. If its runner is killed meanwhile, it stays, so that its replacement would meet it.
exec 9>"$TRACE.$AIOS_STEP.lock"
flock -n 9 || echo overlap >>"$TRACE"
echo "$AIOS_STEP" >>"$TRACE"
sleep 0.01
kill -0 "$PPID" 2>/dev/null || sleep 10
