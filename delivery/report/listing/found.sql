-- `found` has the responses that have every word, each in any of their own texts, their item's or the final reasons.
create or replace table found as
with every_hit as (
    select number, bits from (from hits where system is null) join listed using (item_id)
    union all
    select number, bits from hits join listed using (item_id, system)
    where judge is null or list_contains($judges::varchar[], judge)
)
select number from every_hit group by number having bit_or(bits) = $every_bit
