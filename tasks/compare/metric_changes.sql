-- One row per system and metric of the base run. The change is null unless both runs measured the same items.
with measured as (
    select run_id, system, metric, any_value(m.value) as value, bit_xor(hash(item_id)) as items_hash,
        bool_or(is_other_question) as has_other_question
    from metrics m
    left join (from item_metrics where value is not null) using (run_id, system, metric)
    left join questions using (item_id)
    group by all
)
select system, metric, b.value, n.value, if(b.items_hash = n.items_hash and not b.has_other_question, n.value - b.value, null)
from (from measured where run_id = $base) b
left join (from measured where run_id = $new) n using (system, metric)
order by system, metric
