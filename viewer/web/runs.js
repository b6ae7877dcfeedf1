// The Runs page's form. Its choices go into the page's own address, so that Back and a reload keep them.
{
  const form = document.getElementById("compare");
  if (form) {
    const address = new URL(location.href);
    for (const field of form.querySelectorAll("[name]")) {
      const kept = address.searchParams.get(field.name);
      if (kept && (!field.options || [...field.options].some((option) => option.value === kept))) field.value = kept;
    }
    const keep = () => {
      for (const [name, value] of new FormData(form)) address.searchParams.set(name, value);
      history.replaceState(null, "", address);
    };
    form.addEventListener("change", keep);
    form.addEventListener("submit", (event) => {
      event.preventDefault();
      keep();
      const { base, new: run, tolerance } = Object.fromEntries(new FormData(form));
      const query = new URLSearchParams(tolerance ? { base, tolerance } : { base });
      location.assign(`/runs/${encodeURIComponent(run)}?${query}#changed`);
    });
  }
}
