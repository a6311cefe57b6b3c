// A file of proposed policies, as people write it for `kubectl apply` or as Helm and Kustomize render it.
import { type Document, isScalar, LineCounter, parseAllDocuments, visit } from 'yaml';
import { ParseError } from '../parse/errors.ts';
import { isObject, type JsonObject, objectOf, textOf, tryJson } from '../parse/json.ts';
import { metadataOf } from '../parse/kubernetes/metadata.ts';
import { POLICY_KINDS, policyKindOf, trimPolicy } from '../parse/kubernetes/policies.ts';
import type { KubePolicy } from '../wire/index.ts';
import { blaming, checkEntries, decodeText, MEGABYTE } from './files.ts';

export const MAX_POLICY_FILE_BYTES = MEGABYTE;

export interface PolicyFile {
  policies: KubePolicy[];
  /** Sentences on what was assumed or passed over. */
  notes: string[];
}

interface Found {
  value: unknown;
  line?: number;
}

/** The library's own check takes quadratic time. Two objects without `---` between them repeat their keys. */
function refuseRepeatedKeys(document: Document, lineAt: (offset?: number) => number): void {
  visit(document, {
    Map(_, map) {
      const seen = new Set<unknown>();
      for (const { key } of map.items) {
        if (!isScalar(key)) continue;
        const word = String(key.value).slice(0, 60);
        if (seen.has(key.value))
          throw new ParseError(
            `the key ${word} is repeated; objects need a line of --- between them`,
            lineAt(key.range?.[0]),
          );
        seen.add(key.value);
      }
    },
  });
}

function documentsIn(text: string): Found[] {
  const json = tryJson(text);
  if (json !== undefined) return [{ value: json }];
  const lineCounter = new LineCounter();
  const lineAt = (offset = 0): number => lineCounter.linePos(offset).line;
  const options = { lineCounter, merge: true, uniqueKeys: false, prettyErrors: false, logLevel: 'error' } as const;
  return parseAllDocuments(text.replace(/\r\n?/g, '\n'), options).map((document) => {
    const [error] = document.errors;
    if (error)
      throw new ParseError(
        `this is not valid YAML (${error.code.toLowerCase().replaceAll('_', ' ')})`,
        lineAt(error.pos[0]),
      );
    refuseRepeatedKeys(document, lineAt);
    const line = lineAt(document.contents?.range[0]);
    try {
      return { value: document.toJS(), line };
    } catch {
      throw new ParseError('the YAML has an alias that is not defined, or expands too far', line);
    }
  });
}

function objectsIn({ value, line }: Found): { object: JsonObject; line?: number }[] {
  if (value === null) return [];
  const { items, kind, apiVersion } = objectOf(value);
  const listed = Array.isArray(value) ? value : items;
  const inherited = kind === 'List' || !kind ? {} : { apiVersion, kind: textOf(kind)?.replace(/List$/, '') };
  return (Array.isArray(listed) ? listed : [value]).map((item) => {
    const object = isObject(item) ? { ...inherited, ...item } : ({} as JsonObject);
    if (object.kind && object.apiVersion) return { object, line };
    throw new ParseError('this is not a Kubernetes object: it needs an apiVersion and a kind', line);
  });
}

const POLICY_FIELDS = ['apiVersion', 'kind', 'metadata', 'spec', 'specs', 'status', 'description'];

/** What the API server would refuse, and would here read as a policy with no effect or the wrong one. */
function flawIn(object: JsonObject): string | undefined {
  const kind = textOf(object.kind) ?? '';
  if (!policyKindOf(object)) {
    const letters = kind.normalize('NFKC').replace(/\W/g, '').toLowerCase();
    const meant = POLICY_KINDS.find((known) => known.kind.toLowerCase() === letters);
    if (!meant) return undefined;
    return meant.kind === kind
      ? `podpath knows no ${kind} of ${textOf(object.apiVersion)}`
      : `the kind must be spelled ${meant.kind}`;
  }
  if (!textOf(metadataOf(object).name)) return `the ${kind} has no metadata.name`;
  const stray = Object.keys(object).find((key) => !POLICY_FIELDS.includes(key));
  if (stray) return `the ${kind} has the field ${stray.slice(0, 60)} beside its spec; check the indentation`;
  return isObject(object.spec) || Array.isArray(object.specs) ? undefined : `the ${kind} has no spec`;
}

function parsePolicyFile(text: string): PolicyFile {
  const policies: KubePolicy[] = [];
  const notes: string[] = [];
  const otherKinds = new Set<string>();
  for (const { object, line } of documentsIn(text).flatMap(objectsIn)) {
    const flaw = flawIn(object);
    if (flaw) throw new ParseError(flaw, line);
    const policy = trimPolicy(object);
    if (policy) policies.push(policy);
    else otherKinds.add(String(object.kind));
    if (policy?.namespace && !metadataOf(object).namespace) {
      notes.push(`${policy.kind} ${policy.name} names no namespace, so it is judged in default.`);
    }
  }
  const others = [...otherKinds].slice(0, 10).join(', ');
  if (policies.length === 0) throw new ParseError(`it holds no network policy${others && `, only ${others}`}`);
  checkEntries('policies', policies);
  if (others) notes.push(`Only policies are judged, so these kinds are passed over: ${others}.`);
  return { policies, notes };
}

/** `name` is for messages. Throws a `CaptureError`. */
export function readPolicyFile(name: string, bytes: Uint8Array): PolicyFile {
  return blaming(name, () => {
    if (bytes.length > MAX_POLICY_FILE_BYTES)
      throw new ParseError(`it is larger than ${MAX_POLICY_FILE_BYTES / MEGABYTE} MB`);
    return parsePolicyFile(decodeText(bytes));
  });
}
