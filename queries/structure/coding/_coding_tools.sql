-- What the tools of coding agents do. To add a scaffold, add its tools' names here.
-- Grain: one row per tool name, as `tool_key` spells it. Key: tool.
--
-- meaning   a kind of action, or `commands` (it runs shell commands) or `python` (it runs a script).
--           An `edit` tool's arguments say whether it views, writes, replaces or patches; the names
--           of arguments are in arguments.toml.
-- known_by  `name`: only coding agents have such a tool.
--           `arguments`: the name is a common word, so the call must also give a path or a command.
--           `run`: any agent may have it, so it counts only in a run that has one of the others.
-- Needs: tool_calls | _agents where len(tools) > 0
create or replace view _coding_tools as
select meaning, known_by, unnest(string_split(replace(names, '_', ''), ' ')) as tool
from (values
    ('commands', 'name', 'bash shell local_shell shell_command exec_command command_execution powershell'),
    ('commands', 'name', 'execute_bash run_bash bash_command bash_session bash_tool execute_shell shell_exec'),
    ('commands', 'name', 'run_shell run_shell_command run_terminal_cmd run_terminal_command run_in_terminal'),
    ('commands', 'arguments', 'terminal run exec execute execute_command run_command run_commands sh cmd'),
    ('commands', 'arguments', 'launch_process send_keys keystrokes'),
    ('python', 'name', 'execute_ipython_cell run_ipython'),
    ('python', 'arguments', 'python ipython execute_code execute_python run_python'),
    ('read', 'name', 'read_file read_many_files read_text_file read_multiple_files view_file notebook_read'),
    ('read', 'arguments', 'read view open open_file read_files cat filemap'),
    ('read', 'run', 'view_image goto scroll_up scroll_down'),
    ('search', 'name', 'glob grep rg ripgrep grep_search grep_files search_file_content codebase_search'),
    ('search', 'name', 'search_dir list_dir list_directory directory_tree list_code_definition_names search_codebase'),
    ('search', 'arguments', 'ls list find list_files search_files search_file find_file find_files'),
    ('search', 'run', 'search file_search semantic_search code_search lsp'),
    ('edit', 'name', 'str_replace_editor str_replace_based_edit_tool file_editor text_editor edit_file'),
    ('edit', 'name', 'multi_edit notebook_edit apply_patch apply_diff replace_in_file file_change'),
    ('edit', 'name', 'replace_string_in_file insert_edit_into_file'),
    ('edit', 'arguments', 'edit editor replace str_replace search_replace search_and_replace insert_content patch'),
    ('edit', 'run', 'insert'),
    ('create', 'name', 'write_file write_to_file'),
    ('create', 'arguments', 'write create create_file save_file'),
    ('delete', 'arguments', 'delete delete_file remove_file remove_files'),
    ('test', 'run', 'run_tests run_test'),
    ('network', 'run', 'web_fetch web_search google_web_search fetch fetch_webpage browse browse_interactive'),
    ('network', 'run', 'browser browser_action browser_navigate fetch_web_content'),
    ('plan', 'run', 'todo todo_write todo_read todo_list write_todos update_todo update_todo_list update_plan'),
    ('plan', 'run', 'think task_tracker task_tracking task_create task_update task_list update_topic'),
    ('plan', 'run', 'enter_plan_mode exit_plan_mode plan_mode_respond act_mode_respond report_intent'),
    ('submit', 'run', 'submit finish attempt_completion mark_task_complete task_complete complete_task submit_and_exit'),
    ('shell', 'run', 'bash_output kill_shell kill_bash write_stdin read_bash write_bash stop_bash list_bash'),
    ('shell', 'run', 'read_powershell write_powershell stop_powershell list_powershell')
) as tools(meaning, known_by, names);
