-- The parts of a task that say what it depends on. A `condition` decides what is to be done ("if
-- the account is frozen"); a `value` is to be carried along ("with their address"). Any other
-- sentence that does not just state a fact may be a `rule` about a flag that it names, and a
-- plural `subject` ("Contractors get…") a rule about a value.
-- Grain: one row per distinct prompt and part. Key: prompt, need, stems.
create or replace view _task_conditions as
with prompts as (
    select distinct prompt from _run_setups
    where run_id in (select run_id from handoffs where kind in ('summary', 'peer'))
),

task_sentences as (
    -- A prompt wrapped over lines is still one sentence.
    select prompt, replace(unnest(sentences(
        regexp_replace(left(prompt, 20000),
            '([,' || letters() || ']) *\n *([' || small_letters() || '])', '\1 \2', 'g'))), '’', '''') as sentence
    from prompts
),

parts as (
    select prompt, 'condition' as need, unnest(
        regexp_extract_all(sentence,
            '(?i)\b(?:if|should (?:there|it|they|the)|unless|when(?:ever)?|where|whether|once|until|while|provided|providing|assuming|except|'
            'depend(?:s|ing)? on|based on|according to|subject to|in case|as long as|only|'
            '(?:any|every)(?:one|body|thing)|those|that (?:is|are|has|have|\w+s)|who(?:se)?)\b'
            '((?:[^,;:]|,\d)*?)(?:\bthen\b|,\s|[;:]|$)', 1)
        || regexp_extract_all(sentence, '(?i)\bcheck (?:the|for|its|their)((?: [\w-]+){1,3})(?:[,.;]| first| before)', 1)
        || regexp_extract_all(sentence,
            '(?i)(?:\b(?:any|no|without|(?:needs?|requires?|must have) an?)|^\W*(?:avoid|skip|exclude))((?: [\w-]+){1,6})', 1)
        -- A rule, such as "Frozen accounts must not be charged", depends on its subject.
        || regexp_extract_all(sentence,
            '(?i)([^,;:]+?)\s(?:must|ha(?:s|ve) to|cannot|can''t|may not|should|needs?|requires?|gets?|'
            'receives?|means|qualif(?:y|ies)|go(?:es)?|(?:are|is) (?:not|never|\w+ed)|'
            'decides?|determines?)\b', 1)
        || regexp_extract_all(sentence,
            '(?i)((?:[\w-]+ ){1,4}(?:over|under|above|below|exceeds?|at (?:least|most)|(?:more|less|fewer) than) \W?\d[^,;:]*)', 1)
        || regexp_extract_all(sentence,
            '(?i)((?:[\w-]+ ){1,4})\W?\d\S* (?:\w+ )?or (?:more|higher|above|over|less|lower|below|under|fewer)', 1)
        || regexp_extract_all(sentence,
            '(?i)(?:^\W*(?:never|no|do not|don''t|avoid|skip|exclude)\b[^,;]*? (?:with|without|on)|^\W*for)( [^,;]*)', 1)
    ) as part
    from task_sentences
    union all
    select prompt, 'rule', sentence
    from task_sentences
    where not regexp_matches(sentence, '(?i)^\W*(\w+ ){0,2}\w+( is| has| am|''m|t''s|e''s) ')
    union all
    select prompt, 'subject', regexp_extract(clause, '^\W*((?:[\w-]+ ){0,2}[\w-]+s(?: with[^,;]*)?) ', 1)
    from (select prompt, unnest(string_split(sentence, ';')) as clause from task_sentences)
    union all
    select prompt, 'value', unnest(regexp_extract_all(sentence,
        '(?i)(?:''s|\b(?:their|its|his|her|(?:with|using|use|include|including|copy|quote) the))'
        '((?: [\w-]+){1,3}?)(?: to [''"]| and\b| in\b| on\b| from\b| as\b| to\b|[.,;]|$)'))
    from task_sentences
    -- Which branch applies is unknown, and so is whether its values are needed.
    where not regexp_matches(sentence, '(?i)\b(if|unless|otherwise|else|when)\b')
)

select distinct prompt, need, stems(part) as stems
from parts
-- In "set its status to 'done'" the task supplies the value.
where not regexp_matches(part, ' to [''"]$')
    -- "Whether to make an offer" is the decision, not what it depends on.
    and not (need = 'condition' and starts_with(part, ' to '))
union
-- "If the licence is valid" turns on the licence's status.
select prompt, 'state', [stem(lower(thing)), stem('status')]
from (select prompt, regexp_extract(part, '(\w+) is(n''t)? ', 1) as thing from parts where need = 'condition')
where thing <> '';
