// Changes to Kubernetes objects and to files, each with the commands that put back what was there.
import { quote, sh, writeFile } from './shell.ts';

export interface Edit {
  commands: string[];
  undo: string[];
}

type Fields = Record<string, unknown>;

export interface KubeObject {
  /** As kubectl takes it: `configmap/coredns`. */
  name: string;
  namespace?: string;
  /** The object as it was collected. Give it only if every field that is patched would have been kept. */
  collected?: Fields;
}

const isFields = (value: unknown): value is Fields =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

/** Several edits as one. The last is undone first. */
export function together(edits: readonly Edit[]): Edit {
  return { commands: edits.flatMap(({ commands }) => commands), undo: edits.toReversed().flatMap(({ undo }) => undo) };
}

/** An edit that takes effect only after these commands, such as a restart. Its undo needs them too. */
export function followedBy({ commands, undo }: Edit, then: readonly string[]): Edit {
  return { commands: [...commands, ...then], undo: [...undo, ...then] };
}

export function kubectlFor({ namespace }: KubeObject): string {
  return namespace === undefined ? 'kubectl' : sh`kubectl --namespace=${namespace}`;
}

/** The file in the working folder that holds an object as it was before a step. */
export function savedCopyOf({ name }: KubeObject): string {
  return `${name.replaceAll(/[^\w.]+/g, '-')}.before.json`;
}

export function saveCommand(object: KubeObject): string {
  return `${kubectlFor(object)} ${sh`get ${object.name} --output=json > ${savedCopyOf(object)}`}`;
}

export function patchCommand(object: KubeObject, type: 'merge' | 'json', patch: object): string {
  return `${kubectlFor(object)} ${sh`patch ${object.name} --type=${type} --patch=${JSON.stringify(patch)}`}`;
}

/** A patch that a jq program makes from the saved copy. Without that copy it is empty, and kubectl refuses it. */
export function patchFromSaved(object: KubeObject, type: 'merge' | 'json', program: string): string {
  const patch = sh`jq -c ${program} ${savedCopyOf(object)}`;
  return `${kubectlFor(object)} ${sh`patch ${object.name} --type=${type}`} --patch="$(${patch})"`;
}

/** In a merge patch, null removes a field. */
function inverseOf(patch: Fields, before: Fields): Fields {
  const restored = Object.entries(patch).map(([key, value]) => {
    const old = before[key];
    return [key, isFields(value) && isFields(old) ? inverseOf(value, old) : (old ?? null)];
  });
  return Object.fromEntries(restored);
}

/** The jq program that reads the inverse of a patch from the saved copy. */
function inverseProgram(patch: Fields, path = ''): string {
  const fields = Object.entries(patch).map(([key, value]) => {
    const name = /^[a-z]\w*$/i.test(key) ? key : JSON.stringify(key);
    return `${name}: ${isFields(value) ? inverseProgram(value, `${path}.${name}`) : `${path}.${name}`}`;
  });
  return `{${fields.join(', ')}}`;
}

/** Sets these fields and no others. A list is replaced whole, so use a JSON patch for one of its items. */
export function mergeEdit(object: KubeObject, patch: Fields): Edit {
  const change = patchCommand(object, 'merge', patch);
  if (object.collected) {
    return { commands: [change], undo: [patchCommand(object, 'merge', inverseOf(patch, object.collected))] };
  }
  return { commands: [saveCommand(object), change], undo: [patchFromSaved(object, 'merge', inverseProgram(patch))] };
}

/** Writes a file on a node. One that was there is kept beside it, under a name that no program reads. */
export function fileEdit(path: string, lines: readonly string[]): Edit {
  const [file, kept] = [quote(path), quote(`${path}.before`)];
  return {
    commands: [`[ ! -e ${file} ] || cp -p ${file} ${kept}`, ...writeFile(path, lines)],
    undo: [`rm ${file}`, `[ ! -e ${kept} ] || mv ${kept} ${file}`],
  };
}
