"""Composer."""

from bot.stacks.ci import Ci
from bot.stacks.folder import Folder
from bot.stacks.stack import Stack
from bot.stacks.versions import Runtime, major_minor

_PHP = Runtime(
    ("php",),
    (".php-version",),
    ("setup-php", "php-version"),
    ("8.4", "8.3", "8.5", "8.2", "8.1"),
    major_minor,
)
# The image has no Composer, and Debian's package is for Debian's own PHP.
_COMPOSER = "~/.local/bin/composer"
_GET_COMPOSER = (
    f"test -x {_COMPOSER} || (mkdir -p ~/.local/bin && curl -fsS https://getcomposer.org/installer"
    " | php -- --install-dir ~/.local/bin --filename composer)"
)
# By package: the file that configures it, and its command.
_CHECKS = {
    "laravel/pint": ("composer.json", "pint --test"),
    "friendsofphp/php-cs-fixer": (".php-cs-fixer*.php", "php-cs-fixer fix --dry-run --diff"),
    "squizlabs/php_codesniffer": ("*phpcs.xml*", "phpcs"),
    "phpstan/phpstan": ("phpstan*.neon*", "phpstan analyse --no-progress --memory-limit=-1"),
    "vimeo/psalm": ("psalm.xml*", "psalm"),
}
_BUILT_IN = """ctype curl date dom fileinfo filter hash iconv json libxml mbstring openssl pcre pdo
    pdo_sqlite phar posix readline reflection session simplexml sodium spl sqlite3 tokenizer xml
    xmlreader xmlwriter zlib"""


def find(folder: Folder, ci: Ci) -> Stack:
    manifest = folder.json("composer.json")
    required = manifest["require"].table | manifest["require-dev"].table
    image = f"php:{_PHP.choose(folder, ci, manifest['require']['php'].text)}"
    extensions = (name.removeprefix("ext-") for name in required if name.startswith("ext-"))
    if lacking := [name for name in extensions if name.lower() not in _BUILT_IN.split()]:
        gap = f"it needs an image with the extensions {', '.join(lacking)}."
        return Stack("Composer", image, members=("*",), gaps=(gap,))
    tests = []
    if "pestphp/pest" in required:
        tests = ["vendor/bin/pest"]
    elif "phpunit/phpunit" in required and folder.glob("phpunit*.xml*"):
        tests = ["vendor/bin/phpunit"]
    return Stack(
        "Composer",
        image,
        tools=(_GET_COMPOSER,),
        setup=(f"{_COMPOSER} install --no-interaction",),
        checks=[
            f"vendor/bin/{command}"
            for package, (settings, command) in _CHECKS.items()
            if package in required and folder.glob(settings)
        ],
        tests=tests,
        packages=("git", "unzip"),
        members=("*",),
    )
