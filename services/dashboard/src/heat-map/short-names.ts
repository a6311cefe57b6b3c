// Nodes are often named alike for thirty letters, and a heading has room for half as many.

const SEPARATOR = /[-_.]/;

/** The leading words, each with its separator, that all of the names share. The last word is never among them. */
function sharedStart([first = '', ...others]: string[]): string {
  let start = first;
  for (const other of others) while (!other.startsWith(start)) start = start.slice(0, -1);
  return start.replace(/[^-_.]*$/, '');
}

/** Without the domain, where all have the same one. A run of nodes ends in ` …`, which stays. */
function withoutDomain(names: string[]): string[] {
  const domain = /\.[a-z][^ ]*/i;
  const isShared = new Set(names.map((name) => domain.exec(name)?.[0])).size === 1;
  return isShared ? names.map((name) => name.replace(domain, '')) : names;
}

function withoutMiddle(name: string, room: number): string {
  const head = Math.floor(room / 3);
  return name.length > room ? `${name.slice(0, head)}…${name.slice(head + 1 - room)}` : name;
}

/** Each name's part that differs from those of its family: the names that begin with the same word. */
export function shortNames(whole: string[], room: number): string[] {
  if (whole.every((name) => name.length <= room)) return whole;
  const names = withoutDomain(whole);
  const familyOf = (name: string): string => name.split(SEPARATOR)[0] ?? '';
  const isOneFamily = new Set(names.map(familyOf)).size === 1;
  const differing = names.map((name) => {
    const family = names.filter((other) => familyOf(other) === familyOf(name));
    const start = family.length > 1 ? sharedStart(family) : '';
    if (isOneFamily) return start ? `…${name.slice(start.length)}` : name;
    return start.length > familyOf(name).length + 1 ? `${familyOf(name)}…${name.slice(start.length)}` : name;
  });
  const isDistinct = (list: string[]): boolean => new Set(list).size === new Set(whole).size;
  return [differing.map((name) => withoutMiddle(name, room)), differing].find(isDistinct) ?? whole;
}
