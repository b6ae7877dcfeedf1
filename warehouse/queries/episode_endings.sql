-- One row for each system that has episodes, on the test items. One that broke off counts under its failure.
select system, histogram(coalesce(ending, failure, 'not recorded')) as counts, avg(n_steps) as mean_steps
from responses join items using (item_id)
where split = 'test'
group by system
having count(ending) > 0
order by system
