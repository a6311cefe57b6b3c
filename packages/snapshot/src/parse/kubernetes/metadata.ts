import {
  type JsonObject,
  objectOf,
  requiredText,
  sortedEntries,
  storable,
  textOf,
  unlessEmpty,
  wordSet,
} from '../json.ts';

/** What an object is, and who manages it: a fix under an add-on manager or Helm goes to that manager. */
const IDENTITY_LABELS = wordSet(`
  app k8s-app component tier name app.kubernetes.io/name app.kubernetes.io/component app.kubernetes.io/instance
  app.kubernetes.io/part-of app.kubernetes.io/version app.kubernetes.io/managed-by helm.sh/chart
  addonmanager.kubernetes.io/mode eks.amazonaws.com/component kubernetes.azure.com/managedby
  kubernetes.io/name kubernetes.io/cluster-service service.kubernetes.io/service-proxy-name`);

export function metadataOf(object: unknown): JsonObject {
  return objectOf(objectOf(object).metadata);
}

export function nameOf(object: unknown): string {
  return requiredText(metadataOf(object).name, "the object's name");
}

export function identityOf(object: unknown): { namespace: string; name: string } {
  return { namespace: textOf(metadataOf(object).namespace) ?? 'default', name: nameOf(object) };
}

/** The API's JSON has a string, and the client library a Date. */
export function creationTimeOf(object: unknown): string | undefined {
  const created = metadataOf(object).creationTimestamp;
  const date = created instanceof Date ? created : new Date(textOf(created) ?? Number.NaN);
  const year = date.getUTCFullYear();
  return year >= 1970 && year <= 9999 ? date.toISOString().replace('.000Z', 'Z') : undefined;
}

/** The entries of a string map for which `trim` returns a value, sorted by key. */
export function trimStrings(
  map: unknown,
  trim: (key: string, value: string) => string | undefined,
): Record<string, string> | undefined {
  const entries = sortedEntries(map).flatMap(([key, raw]) => {
    const value = trim(key, textOf(raw) ?? '');
    return value === undefined ? [] : [[storable(key), value]];
  });
  return unlessEmpty(Object.fromEntries(entries));
}

export function keepStrings(map: unknown, keep: (key: string) => boolean): Record<string, string> | undefined {
  return trimStrings(map, (key, value) => (keep(key) ? value : undefined));
}

export function identityLabelsOf(object: unknown): Record<string, string> | undefined {
  return keepStrings(metadataOf(object).labels, (key) => IDENTITY_LABELS.has(key));
}
