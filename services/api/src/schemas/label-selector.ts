import type { Labels } from '@podpath/store';
import { z } from 'zod';

function parseSelector(selector: string, context: z.RefinementCtx): Labels {
  const pairs = selector.split(',').map((term) => term.split(/=(.*)/s, 2));
  const labels: Labels = Object.fromEntries(pairs);
  const [repeated] = pairs.find(([key = '', value]) => labels[key] !== value) ?? [];
  if (repeated) context.addIssue({ code: 'custom', message: `Expected one value for ${repeated}` });
  return labels;
}

export const labelSelector = z
  .string()
  .regex(/^[^=,]+=[^,]*(,[^=,]+=[^,]*)*$/, 'Expected key=value, or several with commas between')
  .transform(parseSelector)
  .optional()
  .describe('Only clusters with all of these labels, such as env=prod,team=net.');
