export type Labels = Record<string, string>;

export function labelTerms(labels: Labels): string[] {
  return Object.entries(labels).map(([key, value]) => `${key}=${value}`);
}

/** Reads `env=prod, team=net`. Returns nothing for no labels. */
export function parseLabels(text: string): Labels | undefined {
  const terms = text.split(',').filter((term) => term.trim() !== '');
  const pairs = terms.map((term) => {
    const [key, value] = term.split(/=(.*)/s, 2).map((part) => part.trim());
    if (!key || value === undefined) throw new Error(`Write each label as key=value; "${term.trim()}" is not.`);
    return [key, value];
  });
  return pairs.length > 0 ? Object.fromEntries(pairs) : undefined;
}
