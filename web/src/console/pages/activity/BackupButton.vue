<script setup lang="ts">
import AppButton from '@shared/AppButton.vue'
import { Download } from 'lucide-vue-next'
import { ref } from 'vue'
import { request } from '../../api'
import { save } from '../../files'
import { attempt } from '../../notices'
import { t } from '../../text'

const busy = ref(false)

async function fetchBackup() {
  const answer = await request('/api/backup', { method: 'POST' })
  save(await answer.blob(), answer.headers.get('Content-Disposition')!.split('filename=')[1]!)
}

async function backUp() {
  busy.value = true
  await attempt(fetchBackup, t('activity.backedUp'))
  busy.value = false
}
</script>

<template>
  <AppButton small :icon="Download" :disabled="busy" @click="backUp">{{ t(busy ? 'activity.backingUp' : 'activity.backUp') }}</AppButton>
</template>
