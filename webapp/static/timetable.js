// Keeps a schedule's preview in step with its form. Without scripts, the Preview button does it.
{
  const form = document.getElementById("timetable");
  let latest = 0;
  form.addEventListener("change", async () => {
    const asked = ++latest;
    const body = new URLSearchParams(new FormData(form));
    body.set("preview", "yes");
    const text = await fetch(form.action, { method: "POST", body }).then((reply) => reply.text(), () => "");
    const fresh = new DOMParser().parseFromString(text, "text/html").getElementById("preview");
    if (fresh && asked === latest) document.getElementById("preview").replaceChildren(...fresh.childNodes);
  });
}
