#!/bin/sh
printf ' one' >>register.txt
. ./traced.sh
cat >>filed.txt
