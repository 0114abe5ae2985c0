"""The hub's manifest flow, without a browser."""

import json

import httpx

MANIFEST = {
    "url": "https://example.com",
    "redirect_url": "https://example.com/back?from=hub",
    "default_permissions": {"issues": "write"},
}


def confirm(caller, name, path="/settings/apps/new"):
    form = {"manifest": json.dumps(MANIFEST), "name": name, "token": caller.token}
    return caller.site.http.post(caller.site.url + path, data=form)


def code_in(redirect):
    return httpx.URL(redirect.headers["location"]).params["code"]


def convert(site, code):
    return site.user(None).request("POST", f"{site.url}/app-manifests/{code}/conversions")
