-- Reading message content in the shapes of the OpenTelemetry GenAI conventions and OpenInference.

-- OpenInference puts this word in the place of hidden content.
create or replace temp macro revealed(text) as nullif(text, '__REDACTED__');

create or replace temp macro joined_text(texts) as
    nullif(array_to_string(list_filter(texts, lambda text: text is not null), chr(10)), '');

-- The text parts of `gen_ai.input.messages` or `gen_ai.output.messages`, for the given roles.
create or replace temp macro messages_text(messages, roles) as
    joined_text(list_transform(
        try(from_json(messages, '[{
            "role": "varchar", "content": "varchar", "parts": [{"type": "varchar", "content": "varchar"}]
        }]')),
        lambda message: case when list_contains(roles, message.role) then coalesce(
            joined_text(list_transform(message.parts,
                lambda part: case when part.type = 'text' then part.content end)),
            message.content)
        end));

-- The content of a message event: plain text, or JSON blocks of which only some are text.
create or replace temp macro blocks_text(content) as
    case when starts_with(content, '[{') and json_valid(content)
        then joined_text(list_transform(
            from_json(content, '[{"text": "varchar", "json": "varchar"}]'),
            lambda block: coalesce(block.text, block.json)))
        else content
    end;

create or replace temp macro events_named(events, wanted) as
    list_filter(events, lambda event: event.name = wanted);

-- OpenInference flattens each message into numbered attributes.
create or replace temp macro flattened_text(attributes, prefix, wanted_role) as
    joined_text(list_transform(
        list_filter(range(8), lambda i: (attributes ->> ('/' || prefix || i || '.message.role')) = wanted_role),
        lambda i: revealed(coalesce(
            attributes ->> ('/' || prefix || i || '.message.content'),
            attributes ->> ('/' || prefix || i || '.message.contents.0.message_content.text')))));
