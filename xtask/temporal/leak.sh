#!/bin/sh
echo "$API_TOKEN" >&2
echo "{\"token\": \"$API_TOKEN\"}"
