"use strict";
const MOST_MATCHES = 12;
const [search, count, matches, card] = ["search", "count", "matches", "person"].map((id) => document.getElementById(id));
const shards = document.querySelectorAll(".shard");
const folded = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();
const people = JSON.parse(document.getElementById("people").textContent).flatMap((members, shard) =>
  members.map(([id, ...names], place) => ({ id, name: names[0], shard, place, words: folded(["", id, ...names, ""].join("\n")) })),
);
const byId = new Map(people.map((person) => [person.id, person]));
let chosen;

// Names come from the archive, so they are only ever set as text.
function element(tag, text, ...children) {
  const made = document.createElement(tag);
  made.append(text, ...children);
  return made;
}

function label(id, name) {
  return name && name !== id ? [element("bdi", name), " ", element("small", id)] : [element("bdi", id)];
}

function link(id, name) {
  if (!byId.has(id)) return element("span", ...label(id, name));
  const button = element("button", ...label(id, name));
  button.onclick = () => show(byId.get(id));
  return button;
}

async function show(person) {
  chosen = person;
  const bytes = Uint8Array.from(atob(shards[person.shard].textContent), (letter) => letter.charCodeAt(0));
  const lists = await new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
  if (chosen !== person) return;
  card.querySelector("h2").replaceChildren(...label(person.id, person.name));
  const entries = lists[person.place].map(([id, name, reason]) => element("li", link(id, name), element("p", reason)));
  card.querySelector("ol").replaceChildren(...entries);
  card.hidden = false;
}

function find() {
  const query = folded(search.value.trim().replace(/^@/, ""));
  const found = people.filter((person) => person.words.includes(query));
  const first = new Set(people.filter((person) => person.id === search.value.trim()));
  for (const form of [`\n${query}\n`, `\n${query}`, query]) {
    for (const person of found) {
      if (first.size >= MOST_MATCHES) break;
      if (person.words.includes(form)) first.add(person);
    }
  }
  const total = `${found.length.toLocaleString("en")} ${found.length === 1 ? "person" : "people"}`;
  count.textContent = !found.length ? "Nobody with a list has that name or id." : found.length > first.size ? `${total}. Type more to narrow it.` : total;
  matches.replaceChildren(...[...first].map((person) => element("li", link(person.id, person.name))));
  chosen = null;
  if (first.size) show([...first][0]);
  else card.hidden = true;
}

search.addEventListener("input", find);
find();
