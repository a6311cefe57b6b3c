// Lists what a program written against a release would miss today. Anything may be added.
import type { Json } from './recording.ts';

/** Every field of `value` and of the items of its lists, as `path: kind`. A null tells nothing of its kind. */
function fieldsOf(value: Json, path = ''): string[] {
  if (Array.isArray(value)) return [`${path}: array`, ...value.flatMap((item) => fieldsOf(item, `${path}[]`))];
  if (value === null) return [];
  if (typeof value !== 'object') return [`${path}: ${typeof value}`];
  return Object.entries(value).flatMap(([name, field]) => fieldsOf(field, `${path}.${name}`));
}

/** For replies that are worked out afresh, whose values may have been corrected. */
export function lostFields(before: Json, today: Json): string[] {
  const kept = new Set(fieldsOf(today));
  return [...new Set(fieldsOf(before))].filter((field) => !kept.has(field));
}

interface Side {
  document: Json;
  schema: Json;
}

/** The schemas that a value may match, with references followed. */
function choicesOf({ document, schema }: Side): Json[] {
  if (schema.$ref) return choicesOf({ document, schema: document.components.schemas[schema.$ref.split('/').pop()] });
  const choices = schema.anyOf ?? schema.oneOf ?? (schema.allOf?.length === 1 ? schema.allOf : undefined);
  return choices?.flatMap((choice: Json) => choicesOf({ document, schema: choice })) ?? [schema];
}

const notIn = (wanted: Json = [], present: Json = []): Json[] =>
  [wanted].flat().filter((item) => ![present].flat().includes(item));

function choiceBreaks(before: Side, today: Side, isRequest: boolean, path: string): string[] {
  const [old, now] = [before.schema, today.schema];
  const within = (oldPart: Json, part: Json, name: string): string[] =>
    schemaBreaks({ ...before, schema: oldPart }, { ...today, schema: part }, isRequest, path + name);
  const required = isRequest ? notIn(now.required, old.required) : notIn(old.required, now.required);
  return [
    ...(now.type ? notIn(old.type, now.type) : []).map((type) => `${path} is never ${type}`),
    ...(now.enum ? notIn(old.enum, now.enum) : []).map((value) => `${path} is never ${value}`),
    ...required.map((name) => `${path}.${name} has become ${isRequest ? 'required' : 'optional'}`),
    ...(old.items ? within(old.items, now.items, '[]') : []),
    ...(typeof old.additionalProperties === 'object'
      ? within(old.additionalProperties, now.additionalProperties, '.*')
      : []),
    ...Object.entries(old.properties ?? {}).flatMap(([name, part]) => within(part, now.properties?.[name], `.${name}`)),
  ];
}

function schemaBreaks(before: Side, today: Side, isRequest: boolean, path: string): string[] {
  if (!before.schema) return [];
  if (!today.schema) return [`${path} is gone`];
  return choicesOf(before).flatMap((old) => {
    const tries = choicesOf(today).map((now) =>
      choiceBreaks({ ...before, schema: old }, { ...today, schema: now }, isRequest, path),
    );
    return tries.sort((a, b) => a.length - b.length)[0] ?? [];
  });
}

/** An operation's parameters, as the schema of one object. */
function parametersOf({ parameters = [] }: Json): Json {
  const nameOf = (parameter: Json): string => `${parameter.in}.${parameter.name}`;
  return {
    properties: Object.fromEntries(parameters.map((parameter: Json) => [nameOf(parameter), parameter.schema])),
    required: parameters.filter(({ required }: Json) => required).map(nameOf),
  };
}

const schemaOf = (part: Json): Json => Object.values<Json>(part?.content ?? {})[0]?.schema;

export function openApiBreaks(before: Json, today: Json): string[] {
  const compare = (old: Json, now: Json, isRequest: boolean, path: string): string[] =>
    schemaBreaks({ document: before, schema: old }, { document: today, schema: now }, isRequest, path);
  return Object.entries<Json>(before.paths).flatMap(([path, methods]) =>
    Object.entries<Json>(methods).flatMap(([method, old]) => {
      const name = `${method} ${path}`;
      const now = today.paths[path]?.[method];
      if (now?.operationId !== old.operationId) return [`${name} is gone`];
      return [
        ...compare(parametersOf(old), parametersOf(now), true, `${name} parameters`),
        ...compare(schemaOf(old.requestBody), schemaOf(now.requestBody), true, `${name} body`),
        ...Object.entries(old.responses).flatMap(([status, reply]) =>
          compare(schemaOf(reply), schemaOf(now.responses[status]), false, `${name} ${status}`),
        ),
      ];
    }),
  );
}
