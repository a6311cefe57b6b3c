import { type DiagnosisByHand, diagnoseByHand } from '@podpath/engine';
import type { InputAccount, InputLimits } from '@podpath/snapshot/input';
import { z } from 'zod';
import { Problem } from '../http/problem.ts';
import { defineRoute, type Route } from '../http/route.ts';
import { type TurnLimits, Turns } from '../http/turns.ts';
import { findingSchema, notCheckedSchema, status } from '../schemas/findings.ts';

const MIB = 1024 * 1024;
const MOST_SYMPTOMS = 50;

/** Reading holds up this process's other requests, so these keep it to a few seconds. The command line takes far more. */
const UPLOAD_LIMITS: InputLimits = {
  entries: 20_000,
  unpackedBytes: 256 * MIB,
  keptBytes: 16 * MIB,
  yamlBytes: MIB,
  lines: 300_000,
  outputs: 5000,
};

const TURNS: TurnLimits = { atOnce: 1, waiting: 5, what: 'diagnoses waiting for each organisation' };

const origin = {
  source: z.string().describe('`input`, or a path within the archive.'),
  line: z.int().optional(),
};

export const diagnosisSchema = z
  .object({
    status,
    findings: z.array(findingSchema),
    notChecked: z.array(notCheckedSchema),
    toSettle: z
      .array(
        z.object({
          runOn: z.enum(['kubectl', 'nodes']),
          nodes: z.array(z.string()).optional(),
          commands: z.array(z.string()),
        }),
      )
      .describe('Commands whose output, added to the input, would settle what is open.'),
    input: z.object({
      read: z.array(z.object({ ...origin, what: z.string(), node: z.string().optional() })),
      passedOver: z.array(
        z.object({
          ...origin,
          reason: z.string(),
          isDoubt: z.literal(true).optional().describe('It shows a failure, so the status is not `healthy`.'),
        }),
      ),
    }),
  })
  .meta({ id: 'Diagnosis' });

async function diagnoseUpload(
  bytes: Uint8Array,
  symptoms: string[],
): Promise<DiagnosisByHand & { input: InputAccount }> {
  // Loaded on first use, since a cold start should not pay for the readers of YAML and archives.
  const { CaptureError, stateOfCapture } = await import('@podpath/snapshot/capture');
  const { doubtsIn, LimitError, readInput } = await import('@podpath/snapshot/input');
  try {
    const { capture, account } = await readInput([{ name: 'input', bytes }], { symptoms, limits: UPLOAD_LIMITS });
    return { ...diagnoseByHand(stateOfCapture(capture, Date.now()), doubtsIn(account)), input: account };
  } catch (error) {
    if (error instanceof LimitError)
      throw new Problem('body-too-large', `${error.message}. \`podpath diagnose\` takes more.`);
    throw error instanceof CaptureError ? new Problem('invalid-request', error.message) : error;
  }
}

export function diagnosisRoutes(): Route[] {
  const turns = new Turns(TURNS);
  const create = defineRoute({
    id: 'createDiagnosis',
    method: 'post',
    path: '/v1/diagnoses',
    summary: 'Name the cause in pasted command output, or in an archive of it',
    description:
      'The body is the text or the archive itself, up to 8 MiB, whatever its Content-Type. Nothing is stored.',
    permission: 'read',
    query: z.object({
      symptom: z
        .string()
        .max(5000)
        .optional()
        .describe('`KIND:FROM[:TO]`. Repeat it, or separate several with commas.'),
    }),
    uploadBytes: 8 * MIB,
    response: diagnosisSchema,
    async handle({ ctx, upload, http }) {
      const symptoms = (http.req.queries('symptom') ?? [])
        .flatMap((list) => list.split(','))
        .filter((one) => one.trim());
      if (symptoms.length > MOST_SYMPTOMS)
        throw new Problem('invalid-request', `The limit is ${MOST_SYMPTOMS} symptoms.`);
      return turns.take(ctx.orgId, () => diagnoseUpload(upload, symptoms));
    },
  });
  return [create];
}
