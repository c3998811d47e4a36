-- Action verbs, grouped into families of similar meaning. A call supports a claim if the verb in the
-- tool's name and the verb in the claim are of the same family.
-- Grain: one row per verb and past form. Key: verb, past.
create or replace view _verbs as
with families (family, verbs) as (
    values
        ('change', 'update change modify edit set:set put:put mark adjust amend correct fix patch
            rename replace reset:reset switch toggle move reassign assign escalate close reopen
            resolve approve reject deny decline lock unlock block unblock freeze:froze:frozen
            unfreeze:unfroze:unfrozen suspend enable disable activate deactivate upgrade downgrade
            extend renew reschedule flag tag label remove clear raise lower increase reduce apply
            grant rotate restart reboot restore revert merge deploy install configure pause resume
            stop start launch turn shut:shut link attach append place waive sync migrate scale
            give:gave:given take:took:taken run:ran make:made rebuild:rebuilt undo:undid:undone
            lend:lent hide:hid:hidden mute ban overwrite:overwrote:overwritten'),
        ('create', 'create add insert register enroll enrol file log record save store upload
            write:wrote:written book reserve schedule order submit issue generate provision
            commit push import export subscribe sign print publish invite share ship'),
        ('message', 'send:sent email mail notify message text forward post alert page
            contact inform phone reply dispatch resend:resent tell:told'),
        ('money', 'pay:paid refund charge transfer credit debit reimburse bill invoice wire
            deposit withdraw:withdrew:withdrawn buy:bought purchase sell:sold'),
        ('removal', 'delete cancel archive void revoke drop purge erase wipe terminate destroy
            unsubscribe uninstall')
),

listed as (
    select family, string_split(unnest(word_list(verbs)), ':') as forms from families
),

inflected as (
    select
        family,
        forms[1] as verb,
        unnest(case
            when len(forms) > 1 then forms[2:]
            when verb like '%e' then [verb || 'd']
            when regexp_matches(verb, '[^aeiou]y$') then [verb[:-2] || 'ied']
            else [verb || 'ed', verb || verb[-1] || 'ed']
        end) as past
    from listed
)

select family, verb, past from inflected;
