{#- The view of one stored table, as Jinja macros. views.py fills them in from the table's declaration. -#}

{% macro typed(columns, value) -%}
    {% for name, column in columns.items() %}{{ value }}::{{ column.sql_type }} as "{{ name }}"{{ ", " if not loop.last }}{% endfor %}
{%- endmacro %}

{# One text is parsed and stored many times faster than a list. #}
{% macro joined(texts) %}{{ texts | join("\x1f") | literal }}{% endmacro %}

{# In the folder of the open file, so that a copy reads its own parts. DuckDB shows that path in one setting alone.
   A file that is attached has no such setting, and reads the folder in which it was built.
   Creating a view reads the footer of every file that it names, so meanwhile it names just one. #}
{% macro paths(warehouse, parts) -%}
    string_split(replace(
        case when getvariable('is_creating_views')::boolean then {{ joined(parts[-1:]) }} else {{ joined(parts) }} end,
        'parts/',
        case when regexp_matches(current_setting('temp_directory'), '(^|[/\\])warehouse\.duckdb\.tmp$')
            then regexp_replace(left(current_setting('temp_directory'), -20), '([*?\[])', '[\1]', 'g')
            else {{ (warehouse.local_dir ~ "/") | as_pattern | literal }}
        end || 'parts/'
    ), chr(31))
{%- endmacro %}

{% macro select_rows(warehouse, parts, columns, corrections) -%}
    select *
    {% if corrections %}
        replace (
        {% for name, values in corrections.items() %}
            case run_id
                {% for run_id, value in values.items() %}when {{ run_id | literal }} then {{ value | literal }}::{{ columns[name].sql_type }} {% endfor %}
                else "{{ name }}"
            end as "{{ name }}"{{ "," if not loop.last }}
        {% endfor %}
        )
    {% endif %}
    from (
        {% if corrections %}select {{ typed(columns, "null") }} where false union all by name{% endif %}
        from read_parquet({{ paths(warehouse, parts) }}, union_by_name = true, hive_partitioning = false)
    )
{%- endmacro %}

{# One row, which names a part whose checksum is wrong, or is null.
   `min` keeps DuckDB from moving a filter, and with it the error, to before the join. #}
{% macro select_damage(warehouse, parts, checksums, damage) -%}
    select min(format({{ damage | literal }}, {{ warehouse.url("") | literal }} || part, split_part(part, '/', 2))) as message
    from (
        select unnest(string_split({{ joined(parts) }}, chr(31))) as part,
            unnest(string_split({{ joined(checksums) }}, chr(31))) as checksum
    )
    anti join (select md5(content) as checksum from read_blob({{ paths(warehouse, parts) }})) using (checksum)
{%- endmacro %}

{% macro create_view(view, columns, has_trial, sources) -%}
    create view {{ view }} as
    select
    {% for name, column in columns.items() %}
        {% if name == "trial" and has_trial %}coalesce("trial", 0){% else %}"{{ name }}"{% endif %}
        ::{{ column.sql_type }} as "{{ name }}"{{ "," if not loop.last }}
    {% endfor %}
    from (
        {# The empty first branch fixes the columns and their types, so a column that a file lacks is null in its rows. #}
        select {{ typed(columns, "null") }} where false
    {% if "problem" in sources %}
        {# Every value of this row is an error, so that no filter, count or limit can pass it over. The error of null is null. #}
        union all by name
        select {{ typed(columns, "error(message)") }} from ({{ sources.problem }}) where error(message)
    {% endif %}
    {% if "rows" in sources %}
        union all by name
        {{ sources.rows }}
    {% endif %}
    )
{%- endmacro %}
