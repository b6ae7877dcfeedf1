{#- The view of one stored table, as a Jinja template. views.py fills it in from the table's declaration. -#}

{% macro typed(value) -%}
    {% for name, column in columns.items() %}{{ value }}::{{ column.sql_type }} as "{{ name }}"{{ ", " if not loop.last }}{% endfor %}
{%- endmacro %}

{# One text is parsed and stored many times faster than a list. #}
{% macro joined(texts) %}{{ texts | join("\x1f") | literal }}{% endmacro %}

{# The folder of the open file, so that a copy reads its own parts. DuckDB shows that path in one setting alone.
   A file that is attached has no such setting, and reads the folder in which it was built. #}
{% set folder -%}
    case when regexp_matches(current_setting('temp_directory'), '(^|[/\\])warehouse\.duckdb\.tmp$')
        then regexp_replace(left(current_setting('temp_directory'), -20), '([*?\[])', '[\1]', 'g')
        else {{ (warehouse.local_dir ~ "/") | as_pattern | literal }}
    end
{%- endset %}

{# Creating a view reads the footer of every file that it names, so meanwhile it names just one. #}
{% set paths -%}
    string_split(replace(
        case when getvariable('is_creating_views')::boolean then {{ joined(parts[-1:]) }} else {{ joined(parts) }} end,
        'parts/', {{ folder }} || 'parts/'
    ), chr(31))
{%- endset %}

create view {{ view }} as
select
{% for name, column in columns.items() %}
    {% if name in corrections %}
        case run_id
            {% for run_id, value in corrections[name].items() %}when {{ run_id | literal }} then {{ value | literal }}::{{ column.sql_type }} {% endfor %}
            else "{{ name }}"
        end
    {% elif name == "trial" and has_trial %}
        coalesce("trial", 0)
    {% else %}
        "{{ name }}"
    {% endif %}
    ::{{ column.sql_type }} as "{{ name }}"{{ "," if not loop.last }}
{% endfor %}
from (
    {# The empty first branch fixes the columns and their types, so a column that a file lacks is null in its rows. #}
    select {{ typed("null") }} where false
{% if errors %}
    {# Every value of this row is an error, so that no filter, count or limit can pass it over. #}
    {% set error = "error(" ~ errors[0] | literal ~ ")" %}
    union all by name
    select {{ typed(error) }} where {{ error }}
{% elif parts %}
    {% if checksums is not none %}
    {# The same, for a part whose checksum is wrong. The error of null is null.
       `min` keeps DuckDB from moving a filter, and with it the error, to before the join. #}
    union all by name
    select {{ typed("error(message)") }}
    from (
        select min(format({{ damage | literal }}, {{ warehouse.url("") | literal }} || part, split_part(part, '/', 2))) as message
        from (
            select unnest(string_split({{ joined(parts) }}, chr(31))) as part,
                unnest(string_split({{ joined(checksums) }}, chr(31))) as checksum
        )
        anti join (select md5(content) as checksum from read_blob({{ paths }})) using (checksum)
    )
    where error(message)
    {% endif %}
    union all by name
    select * from read_parquet({{ paths }}, union_by_name = true, hive_partitioning = false)
{% endif %}
)
{% if checksums is not none %}
    ; comment on view {{ view }} is {{ description | literal }}
    {% for name, column in columns.items() %}
    ; comment on column {{ view }}."{{ name }}" is {{ column.description | literal }}
    {% endfor %}
{% endif %}
