#!/bin/sh
. ./traced.sh
echo "{\"m\": $((2 * $(tr -cd 0-9)))}"
