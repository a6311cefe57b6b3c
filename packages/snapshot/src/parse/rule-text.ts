// Firewall rules are kept as text. What is in quotes is the user's own comment, where no word or brace counts.

/** The rule's parts, alternately outside and inside quotes. */
function splitAtQuotes(rule: string): string[] {
  const parts: string[] = [];
  let start = 0;
  for (const { 0: found, index } of rule.matchAll(/\\.|"/g)) {
    if (found !== '"') continue;
    parts.push(rule.slice(start, index));
    start = index + 1;
  }
  return [...parts, rule.slice(start)];
}

function editParts(rule: string, edit: (part: string, quoted: boolean) => string): string {
  return splitAtQuotes(rule)
    .map((part, index) => edit(part, index % 2 === 1))
    .join('"');
}

export function withoutQuoted(rule: string): string {
  return editParts(rule, (part, quoted) => (quoted ? '' : part));
}

export function editUnquoted(rule: string, edit: (part: string) => string): string {
  return editParts(rule, (part, quoted) => (quoted ? part : edit(part)));
}

export function splitAtUnquotedCommas(list: string): string[] {
  return editUnquoted(list, (part) => part.replaceAll(',', '\n')).split('\n');
}
