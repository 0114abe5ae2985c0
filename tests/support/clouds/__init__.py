"""Stand-ins for the model providers and their token services, under their real host names.

Each checks the address, the credential and the body as its vendor documents them, and hands what
passes to the scripted model. They have never been compared with the real services.
"""

from contextlib import ExitStack

import pytest

from bot.config import Provider
from bot.demo.scripted_model import Text
from bot.workspace.gateway import Gateway
from tests.support.clouds import aws, azure, github, google, makers
from tests.support.clouds.github import OIDC
from tests.support.clouds.internet import AUTHORITY, Internet, only_loopback
from tests.support.scripted_model import ScriptedModel

_FEDERATION = OIDC | {
    "ANTHROPIC_FEDERATION_RULE_ID": makers.RULE,
    "ANTHROPIC_ORGANIZATION_ID": makers.ORGANIZATION,
}
_WORKSPACE = {"ANTHROPIC_WORKSPACE_ID": makers.WORKSPACE}
_BEDROCK = {"AWS_REGION": aws.REGION}
_VERTEX = {"ANTHROPIC_VERTEX_PROJECT_ID": google.PROJECT}
_POOL = _VERTEX | OIDC | {"GOOGLE_WORKLOAD_IDENTITY_PROVIDER": google.POOL}
_FOUNDRY = {"ANTHROPIC_FOUNDRY_RESOURCE": azure.RESOURCE}
_ENTRA = _FOUNDRY | {"AZURE_TENANT_ID": azure.TENANT, "AZURE_CLIENT_ID": azure.CLIENT}

# The variables of each way to sign in. Its name begins with the provider's.
SIGN_INS = {
    "anthropic-key": {"ANTHROPIC_API_KEY": makers.ANTHROPIC_KEY},
    "anthropic-key-workspace": _WORKSPACE | {"ANTHROPIC_API_KEY": makers.ORGANIZATION_KEY},
    "anthropic-oidc": _FEDERATION,
    "anthropic-oidc-workspace": (
        _FEDERATION | _WORKSPACE | {"ANTHROPIC_SERVICE_ACCOUNT_ID": makers.SERVICE_ACCOUNT}
    ),
    "openai-key": {"OPENAI_API_KEY": makers.OPENAI_KEY},
    "bedrock-key": _BEDROCK | {"AWS_BEARER_TOKEN_BEDROCK": aws.API_KEY},
    "bedrock-access-key": (
        _BEDROCK | {"AWS_ACCESS_KEY_ID": aws.KEY_ID, "AWS_SECRET_ACCESS_KEY": aws.SECRET}
    ),
    "bedrock-oidc": _BEDROCK | OIDC | {"AWS_ROLE_ARN": aws.ROLE},
    "vertex-key-file": _VERTEX | {"GOOGLE_CREDENTIALS": google.key_file()},
    "vertex-oidc": _POOL,
    "vertex-oidc-account": _POOL | {"GOOGLE_SERVICE_ACCOUNT": google.ACCOUNT},
    "foundry-key": _FOUNDRY | {"ANTHROPIC_FOUNDRY_API_KEY": azure.API_KEY},
    "foundry-secret": _ENTRA | {"AZURE_CLIENT_SECRET": azure.CLIENT_SECRET},
    "foundry-oidc": _ENTRA | OIDC,
}


def provider_of(sign_in):
    return Provider(sign_in.partition("-")[0])


class Clouds:
    def __init__(self, stack, authority_file):
        self.model = ScriptedModel(lambda request: Text("Hello."))
        self.github, self.internet = github.GitHub(), Internet()
        kinds = (makers.Makers, aws.Aws, google.Google, azure.Azure)
        self.vendors = [kind(self.github, self.model) for kind in kinds]
        self.makers, self.aws, self.google, self.azure = self.vendors
        for each in (self.github, *self.vendors):
            self.internet.hosts |= each.hosts
        proxy = stack.enter_context(self.internet.proxy())
        self.network = {"HTTPS_PROXY": proxy, "SSL_CERT_FILE": str(authority_file)}
        self._stack = stack

    def gateway(self, sign_in, config=None, **changes):
        """On a runner that has the variables of that way to sign in. An empty one is unset."""
        environ = self.network | SIGN_INS[sign_in] | changes
        return self._stack.enter_context(Gateway(environ, config))

    def credentials_in(self, text):
        """The stored and issued credentials of which `text` shows even the beginning."""
        credentials = [
            *(makers.ANTHROPIC_KEY, makers.ORGANIZATION_KEY, makers.OPENAI_KEY, aws.API_KEY),
            *(azure.API_KEY, azure.CLIENT_SECRET, "PRIVATE KEY", github.REQUEST_TOKEN),
            *(secret for secret, _ in self.aws.keys.values()),
            *(token for each in (self.github, *self.vendors) for token in each.issued),
        ]
        return [credential for credential in credentials if credential[:24] in text]


@pytest.fixture(scope="session")
def authority_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("authority") / "authority.pem"
    AUTHORITY.cert_pem.write_to_path(path)
    return path


@pytest.fixture
def clouds(authority_file):
    with only_loopback(), ExitStack() as stack:
        clouds = Clouds(stack, authority_file)
        yield clouds
    assert clouds.internet.unknown_hosts == []
