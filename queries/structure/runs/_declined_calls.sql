-- Tool calls that the person refused: by the log's own mark, or by the fixed words in which agent
-- programs tell that to a model.
-- Grain: one row per such call. Key: _n.
-- Needs: tool_calls where failed | _steps where kind = 'incident'
create or replace view _declined_calls as
select _n, true as is_declined
from tool_calls
where _n in (select parent_n from _steps where kind = 'incident' and (detail ->> 'kind') = 'declined')
    or regexp_matches(left(error, 300),
        '(?i)^\W*(error\W+)?(the )?user (doesn''t want to|(has )?(denied|rejected|declined|cancell?ed))|'
        '(rejected|denied|declined|cancell?ed) by (the )?user|^Command not executed\. The user');
