import type { ReactNode } from 'react';
import { request } from '../api/client.ts';
import { useAction } from '../api/queries.ts';
import { useCluster } from '../cluster/context.ts';
import { Field, Form, type Values } from '../ui/form.tsx';
import { Card } from '../ui/layout.tsx';

export function KubectlContextField({ value }: { value?: string | null }): ReactNode {
  return (
    <Field
      label="kubectl context"
      name="kubectlContext"
      defaultValue={value ?? ''}
      hint="Optional. Every kubectl and helm command in a fix names it, so that none reaches another cluster."
    />
  );
}

export function KubectlContext(): ReactNode {
  const { cluster, api } = useCluster();
  const action = useAction(({ kubectlContext }: Values) =>
    request('PATCH', api, { kubectlContext: kubectlContext ?? null }),
  );
  return (
    <Card title="Commands in fixes">
      <Form action={action} submit="Save the context">
        <KubectlContextField value={cluster.kubectlContext} />
        {action.isSuccess && <p role="status">Saved.</p>}
      </Form>
    </Card>
  );
}
