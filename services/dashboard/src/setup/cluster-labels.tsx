import type { ReactNode } from 'react';
import { request } from '../api/client.ts';
import { useAction } from '../api/queries.ts';
import { useCluster } from '../cluster/context.ts';
import { formatLabels, type Labels, parseLabels } from '../lib/labels.ts';
import { Field, Form, type Values } from '../ui/form.tsx';
import { Card } from '../ui/layout.tsx';

export function LabelsField({ value }: { value?: Labels }): ReactNode {
  return (
    <Field
      label="Labels"
      name="labels"
      defaultValue={formatLabels(value)}
      placeholder="env=prod, team=platform"
      hint="Optional. Channels, silences and keys can choose clusters by label."
    />
  );
}

export function ClusterLabels(): ReactNode {
  const { cluster, api } = useCluster();
  const action = useAction(async ({ labels = '' }: Values) =>
    request('PATCH', api, { labels: parseLabels(labels) ?? {} }),
  );
  return (
    <Card title="Where its alerts go">
      <Form action={action} submit="Save the labels">
        <LabelsField value={cluster.labels} />
        {action.isSuccess && <p role="status">Saved.</p>}
      </Form>
    </Card>
  );
}
