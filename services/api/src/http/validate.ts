import { STOP_AT_FIRST_FAULT } from '@podpath/snapshot/schema';
import { z } from 'zod';
import { Problem, type ProblemCode } from './problem.ts';

const MAX_FAULTS_SHOWN = 10;
const MAX_FAULT_LENGTH = 300;

/** Compiling a schema makes it several times faster, and takes too long for a cold start. */
const USES_BEFORE_COMPILING = 200;

const inUse = new WeakMap<z.ZodType, { uses: number; parser: z.ZodType }>();

function parserFor<Value>(schema: z.ZodType<Value>): z.ZodType<Value> {
  const entry = inUse.get(schema) ?? { uses: 0, parser: schema };
  inUse.set(schema, entry);
  if (++entry.uses === USES_BEFORE_COMPILING) entry.parser = z.compile(schema);
  return entry.parser as z.ZodType<Value>;
}

/** The one-line `detail` names the first fault, and `errors` lists the first few. */
export function validate<Value>(
  schema: z.ZodType<Value>,
  input: unknown,
  where: 'path' | 'query' | 'body',
  code: ProblemCode = 'invalid-request',
): Value {
  const result = parserFor(schema).safeParse(input, STOP_AT_FIRST_FAULT);
  if (result.success) return result.data;
  const errors = result.error.issues.slice(0, MAX_FAULTS_SHOWN).map((issue) => ({
    field: [where, ...issue.path].join('.').slice(0, MAX_FAULT_LENGTH),
    message: ((issue.code === 'invalid_key' && issue.issues[0]?.message) || issue.message).slice(0, MAX_FAULT_LENGTH),
  }));
  throw new Problem(code, `${errors[0]?.field}: ${errors[0]?.message}`, { errors });
}
