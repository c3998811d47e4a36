-- What a failed call's message says, apart from its particulars.

-- Lines that a scaffold puts around a command's output.
create or replace temp macro _is_frame(line) as regexp_matches(line,
    '(?i)^\W*((error\W+)?(command (failed|finished|exited) with |process exited with )?(exit|return)?[ _]?(code|status)\W*-?\d+\W*$|'
    'error:?\s*$|(shellId: \S+ completed|exited) with exit code|chunk id|wall time|original token count|total output lines|output:?$|traceback \(most|$)');

-- The one line that says what went wrong: a traceback's last exception, else the first line that
-- reads like an error. Other output of a command says nothing, and then its exit code stands.
create or replace temp macro error_line(lines) as coalesce(
    list_filter(lines, lambda line: regexp_matches(line, '^[\w.]*(Error|Exception)\b'))[-1],
    case when list_contains(lines, 'Traceback (most recent call last):')
        then list_filter(lines, lambda line: regexp_matches(line, '^[\w.]*[A-Z]\w+: '))[-1] end,
    list_filter(lines, lambda line: not _is_frame(line) and regexp_matches(line,
        '(?i)\b(error|fatal|fail(ed|ure)?|cannot|can''t|could not|unable|denied|invalid|not found|not exist|no such|timed out)\b|ERR!'))[1],
    list_filter(lines, lambda line: _is_frame(line) and regexp_matches(line, '(?i)code|status'))[1],
    list_filter(lines, lambda line: not _is_frame(line))[1],
    'no message');

-- A message's lines, without markup. Of a long one, those at its two ends.
create or replace temp macro error_lines(error) as
    coalesce(case when json_valid(error) then coalesce(error ->> '$.error.message', error ->> '$.error', error ->> '$.message') end,
        if(length(error) > 6000, left(error, 3000) || chr(10) || right(error, 3000), error))
    .regexp_replace('<returncode>', 'Exit code ')
    .regexp_replace('\x1b\[[0-9;]*[A-Za-z]|</?(\w*error|output|returncode|std\w+)>', '', 'g')
    .regexp_replace('(?m)^(E +|\S*sh: (eval: |-c: )?(line )?\d+: )', '', 'g')
    .replace('Traceback (most', chr(10) || 'Traceback (most')
    .regexp_split_to_array('\s*[\r\n]\s*');

-- Addresses, paths, short quotations, ids and numbers become "…", so that like errors are equal.
-- An object in the line gives way to the message that it holds.
create or replace temp macro without_particulars(line) as excerpt(left(trim(line), 400)
    .regexp_replace('\{.*[''"](?:message|error|detail)[''"]: ?(?:''([^'']+)|"((?:[^"\\]|\\.)+)).*', '\1\2')
    .regexp_replace('\w+://\S*[^\s.,;:)''"]|\S+@\S+\w|\{.*\}', '…', 'g')
    .regexp_replace('(^|\W)(''[^'' ]*( [^'' ]*)?''|"[^" ]*( [^" ]*)?"|`[^`'']*[`'']|‘[^’]*’)', '\1…', 'g')
    .regexp_replace('([A-Za-z]:)?[\w.~@+-]*([/\\][\w.~@+*-]*[\w*])+/?', '…', 'g')
    .regexp_replace('[\w.-]+\.[a-z]{1,4}([^\w.]|\.? |\.?$)', '…\1', 'g')
    .regexp_replace('#?[\w-]*\d([\w.:-]*\w)?', '…', 'g')
    .regexp_replace('([a-z]:? )[A-DG-Z][A-Z]{4,9}\b', '\1…', 'g')
    .regexp_replace('…([\s,:.-]*…)+', '…', 'g'), 120);
