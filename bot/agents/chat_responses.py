"""The parts of a Chat Completions response that the factory reads."""

from pydantic import BaseModel, Field, JsonValue


class Function(BaseModel):
    name: str
    arguments: JsonValue = "{}"  # some servers give it parsed


class ToolCall(BaseModel):
    id: str | None = None
    function: Function
    extra_content: JsonValue = None  # Gemini needs it back


class _Part(BaseModel):
    type: str
    text: str = ""


class _ProviderFields(BaseModel):
    stop_reason: str | None = None


class Message(BaseModel):
    content: str | list[_Part] | None = None
    refusal: str | None = None
    tool_calls: list[ToolCall] | None = None
    reasoning_details: JsonValue = None
    reasoning_content: JsonValue = None
    thinking_blocks: JsonValue = None
    provider_specific_fields: _ProviderFields | None = None

    @property
    def text(self) -> str:
        if isinstance(self.content, list):
            return "".join(part.text for part in self.content if part.type == "text")
        return self.content or ""


class _Choice(BaseModel):
    message: Message
    finish_reason: str | None = None

    @property
    def native_finish_reason(self) -> str | None:
        """The provider's own stop reason. LiteLLM maps several of Claude's to `length`."""
        fields = self.message.provider_specific_fields
        return fields.stop_reason if fields else None


class Usage(BaseModel):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    cache_creation_input_tokens: int | None = None  # LiteLLM reports it for Anthropic and Bedrock


class Completion(BaseModel):
    choices: list[_Choice] = Field(min_length=1)
    usage: Usage | None = None
