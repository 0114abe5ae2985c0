"""The environment variables that lead a room's programs to the proxy. No I/O.

Not files: the proxy's port changes with each job, and a room's files may outlast it.
"""

from collections.abc import Mapping

# The room's own: the model port, services, and the servers that the project's tests start.
LOOPBACK = "127.0.0.1,localhost,::1"

# Variables that hold a list, with what separates its items.
_SEPARATORS = {
    "JAVA_TOOL_OPTIONS": " ",
    "NO_PROXY": ",",
    "no_proxy": ",",
    "npm_config_noproxy": ",",
}


def has_proxy(environ: Mapping[str, str]) -> bool:
    names = ("http_proxy", "https_proxy", "all_proxy")
    return any(value.strip() for name, value in environ.items() if name.lower() in names)


def proxy_variables(port: int) -> dict[str, str]:
    url = f"http://127.0.0.1:{port}"
    usual = {"http_proxy": url, "https_proxy": url, "no_proxy": LOOPBACK}
    return {
        **usual,
        **{name.upper(): value for name, value in usual.items()},
        "npm_config_proxy": url,
        "npm_config_https_proxy": url,
        "npm_config_noproxy": LOOPBACK,
        "NODE_USE_ENV_PROXY": "1",
        "YARN_HTTP_PROXY": url,
        "YARN_HTTPS_PROXY": url,
        # Every JVM reads this one. MAVEN_OPTS and GRADLE_OPTS stay free for a project's scripts.
        "JAVA_TOOL_OPTIONS": _java_options(port),
    }


def _java_options(port: int) -> str:
    """Java leaves loopback addresses out by itself."""
    properties = {
        "http.proxyHost": "127.0.0.1",
        "http.proxyPort": port,
        "https.proxyHost": "127.0.0.1",
        "https.proxyPort": port,
        # Maven ignores those unless it is told: by the first name in 3.9, by the second in 4.
        "aether.connector.http.useSystemProperties": "true",
        "aether.transport.apache.useSystemProperties": "true",
    }
    return " ".join(f"-D{name}={value}" for name, value in properties.items())


def merged(
    proxy: Mapping[str, str], image: Mapping[str, str], user: Mapping[str, str]
) -> dict[str, str]:
    """The user's variables over the proxy's. A list is extended, so that the proxy stays in it."""
    variables = {**proxy, **user}
    for name, separator in _SEPARATORS.items():
        if name in proxy and (more := user.get(name, image.get(name))) is not None:
            variables[name] = separator.join(filter(None, [proxy[name], more]))
    return variables
