#!/bin/sh
tr a-z A-Z <draft.txt >letter.txt && echo '{"letter": "letter.txt"}'
