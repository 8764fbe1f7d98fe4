<script setup lang="ts">
import AppButton from '@shared/AppButton.vue'
import { api } from '../../api'
import { useLoad } from '../../load'
import { attempt } from '../../notices'
import { t } from '../../text'
import AppDialog from '../../ui/AppDialog.vue'
import LoadState from '../../ui/LoadState.vue'

const { text } = defineProps<{ text: string }>()
const emit = defineEmits<{ close: [] }>()
const matches = useLoad(async () => (await api('post', '/api/memory/forget', {}, { text })).matches)
const forget = () => attempt(() => api('post', '/api/memory/forget', {}, { text, confirm: matches.data })).then(() => emit('close'))
</script>

<template>
  <AppDialog :title="t('memory.forget')" @close="$emit('close')">
    <LoadState v-slot="{ data }" :load="matches">
      <p class="hint mb-3">{{ t(data.length ? 'memory.forgetAbout' : 'memory.forgetNothing', { text }) }}</p>
      <ul v-if="data.length" class="rows">
        <li v-for="hit in data" :key="`${hit.path}:${hit.line}`" class="px-4 py-2 text-sm wrap-anywhere">{{ hit.text }}</li>
      </ul>
    </LoadState>
    <template #actions>
      <AppButton @click="$emit('close')">{{ t('app.cancel') }}</AppButton>
      <AppButton v-if="matches.data?.length" look="accent" @click="forget">{{ t('memory.forget') }}</AppButton>
    </template>
  </AppDialog>
</template>
