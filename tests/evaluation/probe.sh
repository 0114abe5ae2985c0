# What the probe of a web case may call. START and URL are from its `how_to_run`.

# fetch PATH [FORM]: print a page, after posting the form if there is one. An HTTP error fails.
fetch() {
    python3 -c '
import sys
from urllib.request import urlopen

url, *form = sys.argv[1:]
print(urlopen(url, form[0].encode() if form else None, timeout=10).read().decode())
' "${URL%/}$@"
}

start() {
    sh -c "exec $START" &
    server=$!
    until fetch / > /dev/null 2>&1; do
        kill -0 "$server"
        sleep 0.1
    done
}

stop() {
    kill "$server"
    wait "$server" || true
}
