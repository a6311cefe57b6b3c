import { useMutation } from '@tanstack/react-query';
import { History } from 'lucide-react';
import type { ReactNode } from 'react';
import { useNavigate } from 'react-router';
import { withQuery } from '../api/client.ts';
import { serviceNow } from '../api/clock.ts';
import { FieldError } from '../lib/field-error.ts';
import { wallClock } from '../lib/words.ts';
import { DialogButton } from '../ui/dialog.tsx';
import { Field, Form, type Values } from '../ui/form.tsx';

interface MomentProps {
  /** The cluster's page. */
  base: string;
  at: string | undefined;
}

function MomentForm({ base, at = '', close }: MomentProps & { close(): void }): ReactNode {
  const navigate = useNavigate();
  const action = useMutation({
    async mutationFn({ time = '' }: Values) {
      if (Date.parse(time) > serviceNow()) throw new FieldError('time', 'That moment has not come yet.');
      close();
      await navigate(withQuery(base, { at: new Date(time).toISOString() }));
    },
  });
  return (
    <Form action={action} submit="Show" cancel={close}>
      <Field
        label="Date and time"
        name="time"
        type="datetime-local"
        step={1}
        required
        defaultValue={wallClock(Date.parse(at) || serviceNow())}
        hint={`In your time zone, ${Intl.DateTimeFormat().resolvedOptions().timeZone}.`}
      />
    </Form>
  );
}

export function MomentButton(props: MomentProps): ReactNode {
  const label = (
    <>
      <History /> Look back…
    </>
  );
  return (
    <DialogButton label={label} title="See the cluster at a past moment">
      {(close) => <MomentForm {...props} close={close} />}
    </DialogButton>
  );
}
