<script setup lang="ts">
import AppButton from '@shared/AppButton.vue'
import { FileDown, Pencil, Pin, PinOff } from 'lucide-vue-next'
import { ref } from 'vue'
import { address, api, type Shapes } from '../api'
import { download } from '../files'
import { useGateway } from '../gateway'
import { attempt } from '../notices'
import { router } from '../router'
import MenuButton from '../shell/MenuButton.vue'
import { channelOf, type Session, titleOf } from '../shell/sessions'
import { t } from '../text'
import RemoveButton from '../ui/RemoveButton.vue'
import StatusBadge from '../ui/StatusBadge.vue'
import TextDialog from '../ui/TextDialog.vue'

const props = defineProps<{ session?: Session; offline: boolean }>()
const gateway = useGateway()
const renaming = ref(false)

async function change(body: Partial<Shapes['SessionChange']>) {
  await api('patch', '/api/sessions/{key}', { key: props.session!.key }, body)
  await gateway.sessions.reload()
}

const save = (session: Session) => download(address('/api/sessions/{key}/export', { key: session.key }), `${titleOf(session)}.md`)

async function remove() {
  await api('delete', '/api/sessions/{key}', { key: props.session!.key })
  await Promise.all([router.push('/'), gateway.sessions.reload()])
}
</script>

<template>
  <header class="flex h-14 shrink-0 items-center gap-1.5 px-2 lg:pl-5">
    <MenuButton />
    <h1 class="truncate text-sm font-medium">{{ session ? titleOf(session) : t('chat.new') }}</h1>
    <StatusBadge v-if="session && channelOf(session.key)">{{ channelOf(session.key) }}</StatusBadge>
    <span role="status" class="ml-auto flex"><StatusBadge v-if="offline" tone="warn">{{ t('chat.reconnecting') }}</StatusBadge></span>
    <template v-if="session">
      <AppButton look="quiet" small :icon="Pencil" :label="t('chat.rename')" @click="renaming = true" />
      <AppButton look="quiet" small :icon="session.pinned ? PinOff : Pin" :label="t(session.pinned ? 'chat.unpin' : 'chat.pin')" @click="attempt(() => change({ pinned: !session!.pinned }))" />
      <AppButton look="quiet" small :icon="FileDown" :label="t('chat.export')" @click="save(session)" />
      <RemoveButton :name="titleOf(session)" :note="t('chat.removeNote')" @remove="attempt(remove)" />
      <TextDialog v-if="renaming" :title="t('chat.rename')" :text="titleOf(session)" :save="(title) => change({ title })" @close="renaming = false" />
    </template>
  </header>
</template>
