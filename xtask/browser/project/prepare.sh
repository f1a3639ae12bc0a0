#!/bin/sh
echo "<b>getting ready</b>" >&2
until [ -e go ]; do sleep 0.05; done
