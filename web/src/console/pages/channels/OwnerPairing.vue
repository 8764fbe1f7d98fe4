<script setup lang="ts">
import { CircleCheck } from 'lucide-vue-next'
import { api, type Shapes } from '../../api'
import { moment } from '../../format'
import { useLoad } from '../../load'
import { t } from '../../text'
import AppDialog from '../../ui/AppDialog.vue'
import CopyButton from '../../ui/CopyButton.vue'
import EmptyState from '../../ui/EmptyState.vue'
import LoadState from '../../ui/LoadState.vue'

const { channel } = defineProps<{ channel: Shapes['ChannelInfo'] }>()
defineEmits<{ close: [] }>()
const pairing = useLoad(() => api('post', '/api/channels/{name}/pairing', { name: channel.name }))
</script>

<template>
  <AppDialog :title="t('channels.pair')" @close="$emit('close')">
    <EmptyState v-if="channel.owners.length" role="status" :icon="CircleCheck" :title="t('channels.paired')" :text="channel.owners.join(', ')" />
    <LoadState v-else v-slot="{ data }" :load="pairing">
      <p class="text-sm">{{ t('channels.pairHow', { title: channel.title }) }}</p>
      <p class="my-4 flex items-center justify-center gap-2 rounded-2xl bg-sunken py-5"><code class="text-3xl font-semibold tracking-widest">{{ data.code }}</code><CopyButton :text="data.code" /></p>
      <p class="hint text-center">{{ t('approval.until', { time: moment(data.expires_at) }) }}</p>
    </LoadState>
  </AppDialog>
</template>
