#!/bin/sh
[ "$AIOS_ATTEMPT" = 3 ] && echo '{"attempt": 3}'
