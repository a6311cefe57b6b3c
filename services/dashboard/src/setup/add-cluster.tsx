import type { Registration } from '@podpath/api/types';
import type { ReactNode } from 'react';
import { useNavigate } from 'react-router';
import { request, url } from '../api/client.ts';
import { useAction, usePermissions } from '../api/queries.ts';
import { parseLabels } from '../lib/labels.ts';
import { Field, Form, type Values } from '../ui/form.tsx';
import { Card } from '../ui/layout.tsx';
import { LabelsField } from './cluster-labels.tsx';
import { NeedsKey } from './frame.tsx';
import { freshInstalls } from './installs.ts';
import { KubectlContextField } from './kubectl-context.tsx';

export function AddCluster(): ReactNode {
  const navigate = useNavigate();
  const action = useAction(async ({ name, labels = '', kubectlContext }: Values) => {
    const cluster = await request<Registration>('POST', '/v1/clusters', {
      name,
      labels: parseLabels(labels),
      kubectlContext,
    });
    freshInstalls.set(cluster.id, cluster);
    await navigate(url`/clusters/${cluster.name}/connect`);
  });
  if (!usePermissions().manage) return <NeedsKey kind="an admin key" />;
  return (
    <div className="narrow">
      <Card title="Name the cluster">
        <Form action={action} submit="Add and get the Helm command">
          <Field label="Name" name="name" required placeholder="prod-eu" />
          <LabelsField />
          <KubectlContextField />
        </Form>
      </Card>
    </div>
  );
}
